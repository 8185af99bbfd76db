"""Organisations, principals, scopes, roles and the event log."""
