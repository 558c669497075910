"""Compiles steps, rules and components to closures, noting where data flows."""
