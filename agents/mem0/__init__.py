"""The routes that Mem0's own client calls, mapped on to the ordinary verbs."""
