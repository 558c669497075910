"""The operations on micro-apps."""
