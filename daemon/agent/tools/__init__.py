"""Tools that MCP servers lend to the agent."""
