"""Logs and metrics. Neither ever holds memory text, a URL's values or a secret."""
