"""The agent: a model that may only propose, in front of the gate."""
