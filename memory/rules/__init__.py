"""Check an action against the rejections and constraints in force. Start at `service.check`."""
