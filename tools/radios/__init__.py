"""A model of the air and of Meshtastic firmware, and virtual radios that serve it."""
