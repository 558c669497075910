"""The operations on calls for help and alerts."""
