"""Archiving, retagging or moving many memories at once, and undoing that."""
