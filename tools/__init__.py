"""What people run: the command line, the demo, virtual radios and benchmarks."""
