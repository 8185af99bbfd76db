"""Agents, tokens, the MCP server and the Mem0-compatible API."""
