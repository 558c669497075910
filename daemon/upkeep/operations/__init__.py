"""The operations on the record as a whole."""
