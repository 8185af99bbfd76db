"""Decides which request gets a thread next, and refuses those that would wait too long."""
