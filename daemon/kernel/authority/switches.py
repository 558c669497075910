"""The ways to hold back every grant at once."""

from enum import StrEnum

from ..record import Record, View
from .grants import OWNER


class Switch(StrEnum):
    HALT = "halt"
    """Nothing runs for an agent, app or peer without the owner's approval."""
    SHADOW = "shadow"
    """Agents only propose."""
    REVIEW = "review"
    """The record may have lost a revocation with part of its past, and the owner must look."""


SWITCHES = View("switches", "name TEXT PRIMARY KEY, is_on INTEGER")
SWITCHES.run_on("switch.set", "REPLACE INTO switches VALUES (:name, :is_on)")


class Switches:
    def __init__(self, record: Record) -> None:
        self._record = record
        self.on = {Switch(name) for (name,) in record.rows("SELECT name FROM switches WHERE is_on")}

    def set(self, switch: Switch, is_on: bool) -> None:
        if is_on != (switch in self.on):
            data = {"name": switch.value, "is_on": is_on}
            self._record.append("switches", "switch.set", OWNER.principal, data)
            self.on ^= {switch}
