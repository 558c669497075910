"""Each limit of size or nesting, tried at the limit and far above it: `python -m tests.limits`."""
