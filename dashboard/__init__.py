"""The pages on which people read, correct and govern their memory."""
