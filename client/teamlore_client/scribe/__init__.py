"""The scribe has a coding agent or another program act as the server's careful reader."""
