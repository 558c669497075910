"""Language models: fetching one, and asking it on this machine or on a server."""

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
