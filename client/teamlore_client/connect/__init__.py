"""Connects a coding tool to Teamlore in a repository, and disconnects it."""
