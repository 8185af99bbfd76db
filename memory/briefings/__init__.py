"""Overviews, digests and impact. Each is worked out for its reader, and none is stored."""
