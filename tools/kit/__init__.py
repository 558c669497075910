"""An offline kit: all that a hub needs to be installed or upgraded with no network."""
