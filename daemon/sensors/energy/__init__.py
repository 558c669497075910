"""Joules a day on the ledger, and what gives way as the battery falls."""

from .budgets import PAUSES, Energy, Work

__all__ = ["PAUSES", "Energy", "Work"]
