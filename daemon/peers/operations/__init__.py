"""The operations on requests to other nodes."""
