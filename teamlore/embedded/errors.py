class OperatorError(Exception):
    """An error that the person running the command can fix. The message is one line."""
