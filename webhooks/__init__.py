"""Sends the events of a scope to a URL that one of its admins chose."""
