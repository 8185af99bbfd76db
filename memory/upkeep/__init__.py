"""The upkeep jobs, and their runner."""
