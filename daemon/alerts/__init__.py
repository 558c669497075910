"""Calls for help, and getting a person's attention."""
