"""Runs the synchronous core under trio, one turn at a time."""
