"""JSON-RPC 2.0: its messages, and the node's Unix socket, which carries one a line."""
