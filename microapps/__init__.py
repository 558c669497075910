"""Declarative apps: manifests, the authority they need, and their renderings."""
