"""The operations on the agent, its packages and its models."""
