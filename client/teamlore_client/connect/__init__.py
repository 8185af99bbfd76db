"""Setting a coding tool up for a repository, and undoing that."""
