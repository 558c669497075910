"""The running daemon: its start, the tasks that wait on the world, and the ways in."""
