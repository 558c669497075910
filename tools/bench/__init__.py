"""Benchmarks. Each is a module whose `async def measure(bench)` returns its figures."""

from dataclasses import dataclass
from pathlib import Path

BENCHMARKS = (
    "relay",
    "idle",
    "rpc",
    "console",
    "airtime",
    "town",
    "routing",
    "scaling",
    "lossy",
    "lan",
    "lxmf",
    "size",
    "waits",
    "cloudy_week",
    "year",
    "gate",
    "instances",
    "guests",
    "apps",
)
ONLY_WHEN_NAMED = ("drafts", "bundled", "kills", "absence")
"""Two download a model, and two take a quarter of an hour or more."""
NEED_AN_EXTRA = {"lxmf": "LXMF"}
"""Each is skipped without the extra of its own name, which brings this package."""


@dataclass(frozen=True, slots=True)
class Bench:
    folder: Path
    """Empty, and removed afterwards."""
    data: Path | None
    """A folder with public data sets, if the user gave one."""


@dataclass(frozen=True, slots=True)
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    note: str = ""

    @property
    def met(self) -> bool | None:
        if self.at_most is not None:
            return self.value <= self.at_most
        return None if self.at_least is None else self.value >= self.at_least
