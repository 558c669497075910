"""The agent: a model that may only propose, in front of the gate.

`packages` are what an agent is made from, and `instances` are packages at work. `planning` decides
in the core what a model is shown, and `thinking` asks the model between turns.
"""
