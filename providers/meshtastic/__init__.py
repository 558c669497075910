"""The link through a Meshtastic radio that runs stock firmware."""
