"""The node: a kernel, the subjects that stand on it, and the ways in."""
