"""Agents, their tokens, and the doors that they come in by."""
