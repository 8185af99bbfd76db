"""A scope as JSON Lines, out and in again. docs/export.md describes the format."""

FORMAT = "teamlore-export"
VERSION = 1
