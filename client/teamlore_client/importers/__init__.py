"""Streams other tools' files as messages and memories."""
