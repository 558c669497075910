"""The manifest: its YAML, its shape and its canonical form."""
