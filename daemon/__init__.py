"""The node: record, gate, executor, built-in actions and the ways in."""
