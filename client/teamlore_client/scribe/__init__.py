"""The careful reader: a coding agent, or any program, answers the server's readings."""
