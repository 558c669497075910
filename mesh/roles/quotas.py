"""How much storage, airtime and priority each peer may have of this node."""

from collections import Counter

from ..state.limits import Bucket
from ..state.node import Node
from ..state.store import COURIER, Held

_STRANGERS = "strangers"
_STRANGER_SHARE = 8
# Enough for a call, its acknowledgement and a stand-down to a team of a dozen; then a trickle.
_PRIORITY_BURST, _PRIORITY_EVERY_S = 36, 300.0


class Quotas:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._airtime: dict[tuple[str, float], Bucket] = {}
        self._priority: dict[str, Bucket] = {}

    def airtime(self, held: Held) -> Bucket | None:
        if held.giver is None or held.is_urgent:
            return None
        settings, payer = self._node.settings, self._payer(held.giver)
        hourly_s = (
            settings.stranger_airtime_s if payer == _STRANGERS else settings.contact_airtime_s
        )
        if (payer, hourly_s) not in self._airtime:
            per_s = max(hourly_s, 1e-3) / 3600
            self._airtime[payer, hourly_s] = Bucket(self._node.clock, hourly_s, per_s)
        return self._airtime[payer, hourly_s]

    def grant_priority(self, key: str) -> bool:
        """Count one urgent bundle from this key. Past the limit, it travels as an ordinary one."""
        payer = self._payer(key)
        if payer not in self._priority:
            self._priority[payer] = Bucket(self._node.clock, _PRIORITY_BURST, 1 / _PRIORITY_EVERY_S)
        if not (granted := self._priority[payer].take()):
            self._node.journal.count("priority_denied")
        return granted

    def room_for(self, giver: str, size_bytes: int, urgent: bool = False) -> list[Held] | None:
        """What must be evicted to fit a bundle, or None if it cannot fairly be fitted.

        Room is made only at the expense of a giver who would still hold more than this one, or of
        what this giver brought that its recipient could not open.
        """
        settings, store = self._node.settings, self._node.store
        reserve = settings.emergency_bytes if urgent else 0
        wanted = store.bytes_by_giver[giver] + size_bytes
        unopened: list[Held] | None = []
        if self._payer(giver) != _STRANGERS:
            unopened = self._unopened(giver, wanted - settings.contact_bytes - reserve)
        elif wanted > settings.stranger_bytes // _STRANGER_SHARE or (
            self._strangers_bytes() + size_bytes > settings.stranger_bytes
        ):
            return None
        if unopened is None:
            return None
        freed = sum(held.bundle.size_bytes for held in unopened)
        excess = store.relayed_bytes - freed + size_bytes - settings.relay_bytes - reserve
        victims = self._victims(excess, wanted) if excess > 0 else []
        return None if victims is None else unopened + victims

    def _unopened(self, giver: str, excess: int) -> list[Held] | None:
        """They may be junk that it was given in turn, which must not shut out its own mail."""
        victims, brought = [], iter(self._node.store.by_giver.get(giver, {}).values())
        while excess > 0:
            if (victim := next((held for held in brought if held.unopened), None)) is None:
                return None
            victims.append(victim)
            excess -= victim.bundle.size_bytes
        return victims

    def _victims(self, excess: int, wanted: int) -> list[Held] | None:
        store = self._node.store
        usage = Counter(store.bytes_by_giver)
        oldest = {giver: iter(held.values()) for giver, held in store.by_giver.items()}
        victims = []
        while excess > 0:
            richest = max(usage, key=usage.__getitem__, default=None)
            if richest is None or usage[richest] <= wanted:
                return None
            victim = next((held for held in oldest[richest] if not held.is_urgent), None)
            if victim is None:
                del usage[richest]
                continue
            victims.append(victim)
            usage[richest] -= victim.bundle.size_bytes
            excess -= victim.bundle.size_bytes
        return victims

    def _strangers_bytes(self) -> int:
        usage = self._node.store.bytes_by_giver
        return sum(size for giver, size in usage.items() if self._payer(giver) == _STRANGERS)

    def _payer(self, key: str) -> str:
        """Keys cost nothing to make, so all strangers share one quota."""
        known = key in self._node.contacts or key in (COURIER, self._node.identity.key)
        return key if known else _STRANGERS
