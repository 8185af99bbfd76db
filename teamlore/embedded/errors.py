class OperatorError(Exception):
    """Something that the person running the command can put right. The message is one line."""
