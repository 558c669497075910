"""Micro-apps on a node: the bundled library, and installed apps with their grants."""
