"""Turning other tools' files into messages and memories, as a stream."""
