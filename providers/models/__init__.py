"""Language models that run on this machine: fetching one, and asking it."""
