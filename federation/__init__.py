"""Sharing memory between projects, with the consent of both sides."""
