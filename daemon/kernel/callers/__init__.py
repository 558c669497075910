"""Companion apps and paired devices: who they are, and the answers that they may ask for again."""
