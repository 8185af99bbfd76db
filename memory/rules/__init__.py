"""Hold an action against the rejections and constraints in force. Start at `checking.check`."""
