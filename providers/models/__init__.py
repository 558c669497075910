"""Language models that run on this machine: fetching one, and asking it."""

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
