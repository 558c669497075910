"""Who may do what, and how much: grants, budgets on the ledger, and the gate that applies both."""

from .budgets import Budgets, Cap, Payer, Resource, Shortfall
from .gate import Gate
from .grants import OWNER, Actor, Grant, Grants, Tier
from .ledger import DAY_S, HOUR_S, Balance, Ledger, Limit
from .rules import Decision, Request, Situation, Verdict, judge
from .switches import Switch, Switches

__all__ = [
    "DAY_S",
    "HOUR_S",
    "OWNER",
    "Actor",
    "Balance",
    "Budgets",
    "Cap",
    "Decision",
    "Gate",
    "Grant",
    "Grants",
    "Ledger",
    "Limit",
    "Payer",
    "Request",
    "Resource",
    "Shortfall",
    "Situation",
    "Switch",
    "Switches",
    "Tier",
    "Verdict",
    "judge",
]
