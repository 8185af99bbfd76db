"""The routes that Mem0's own client calls, mapped to Teamlore's own services."""
