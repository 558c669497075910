"""The core's half of a request: what a model is shown, and how its answer becomes a plan."""
