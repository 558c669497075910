"""JSON-RPC 2.0 on the node's Unix socket, one object a line."""
