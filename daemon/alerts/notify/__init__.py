"""Reaching the owner, who is rarely at the terminal."""
