"""The web pages where people read, correct and manage their memory."""
