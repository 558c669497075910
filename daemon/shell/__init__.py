"""The trio tasks around the core. Each waits on the world, and takes a turn to tell the core."""
