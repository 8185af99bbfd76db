"""Search: the index, the retrievers and the ranking. Start at `service.recall`."""
