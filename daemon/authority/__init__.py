"""Who may do what, and how much: grants, the budget ledger and the gate that applies both."""

from .gate import Decision, Gate, Request, Verdict
from .grants import OWNER, Actor, Grant, Grants, Tier
from .ledger import DAY_S, HOUR_S, Balance, Ledger, Limit

__all__ = [
    "DAY_S",
    "HOUR_S",
    "OWNER",
    "Actor",
    "Balance",
    "Decision",
    "Gate",
    "Grant",
    "Grants",
    "Ledger",
    "Limit",
    "Request",
    "Tier",
    "Verdict",
]
