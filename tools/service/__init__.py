"""Makes a node start at boot: under systemd, or on a phone under Termux."""
