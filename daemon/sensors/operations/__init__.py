"""The operations on sensors."""
