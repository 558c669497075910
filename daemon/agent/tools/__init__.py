"""The actions that only agents have: on their workspace, on themselves, and of MCP servers."""
