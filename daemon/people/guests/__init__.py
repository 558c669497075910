"""People who carry only a radio and the stock Meshtastic app."""
