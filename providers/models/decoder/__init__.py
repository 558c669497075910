"""A tiny model chooses well and writes badly, so it chooses and code writes the call."""
