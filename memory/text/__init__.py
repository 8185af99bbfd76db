"""Pure text helpers that the read and write paths share."""
