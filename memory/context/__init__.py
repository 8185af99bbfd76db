"""Giving an agent what it needs within a budget, and keeping a record of what it was given."""
