"""Alerts the owner when the disk runs low, fails, or is well again."""

import math
from enum import StrEnum

from ..core import Core
from ..kernel.authority import DAY_S
from ..kernel.home import Disk
from .notify.alerts import Alerts, Rank
from .notify.rounds import Rounds

LOW_ROOM_BYTES = 100 << 20
_WELL_AGAIN_BYTES = 120 << 20
_LOOK_EVERY_S = 60.0
_STREAM = "disk"


class _Health(StrEnum):
    WELL = "disk.well"
    LOW = "disk.low"
    FAILED = "disk.failed"


class DiskWatch:
    """It never wakes the node itself. While a trouble lasts, it alerts once a day."""

    def __init__(self, core: Core, rounds: Rounds) -> None:
        self._core = core
        self._rounds = rounds
        self._look_at = -math.inf
        self._fault: str | None = None

    def advance(self) -> None:
        core = self._core
        now, fault = core.clock.now(), core.disk_fault
        if core.disk is None or (now < self._look_at and fault == self._fault):
            return
        self._look_at, self._fault = now + _LOOK_EVERY_S, fault
        told = next(iter(core.record.stream(_STREAM, 1)), None)
        former = _Health(told.kind) if told else _Health.WELL
        health, words = self._examine(core.disk, former)
        if health is not former or (told and health is not _Health.WELL and now > told.at + DAY_S):
            self._tell(health, words)

    def _examine(self, disk: Disk, former: _Health) -> tuple[_Health, str]:
        if self._fault:
            effect = (
                "The hub's disk has failed. Teammates' calls for help are NOT heard, "
                "guests' reach only you, and mail has stopped"
            )
            return _Health.FAILED, f"{effect}: {self._fault}"
        disk.keep_reserve()
        free = disk.free_bytes()
        if free >= (LOW_ROOM_BYTES if former is _Health.WELL else _WELL_AGAIN_BYTES):
            return _Health.WELL, "The hub's disk is well again."
        room = f"only {int(free) >> 20} MiB free. Make room: mail stops when it is full."
        works = "takes writes again, but has" if former is _Health.FAILED else "has"
        return _Health.LOW, f"The hub's disk {works} {room}"

    def _tell(self, health: _Health, words: str) -> None:
        record = self._core.record
        event, alerts = record.append(_STREAM, health.value, "node"), Alerts(record)
        self._rounds.end_all_about(_STREAM, "there is later news of the disk")
        if health is not _Health.WELL:
            alerts.add(words, Rank.URGENT, event.seq, about=_STREAM)
        elif self._rounds.outlets():
            alerts.add(words, Rank.ORDINARY, event.seq, about=_STREAM)
