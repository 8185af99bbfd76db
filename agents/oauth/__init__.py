"""OAuth 2.1 for remote MCP clients. Authlib runs the protocol; the result is an agent's token."""
