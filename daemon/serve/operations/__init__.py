"""The operations that belong to the kernel, or to no one subject."""
