"""Sharing between projects, by consent."""
