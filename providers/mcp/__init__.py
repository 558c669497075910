"""Other people's MCP servers. Their code and the SDK both stay out of the daemon."""
