"""What hosts and radio boards draw, and how a battery's voltage follows its charge."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from .lora import read_table

# A load pulls a cell below its curve and a charger lifts it above, but not by more than this.
_LOWEST_OF_EMPTY, _HIGHEST_OF_FULL = 0.7, 1.25


@dataclass(frozen=True, slots=True)
class Host:
    title: str
    cores: int
    idle_w: float
    busy_w: float
    wake_j: float
    model: str
    source: str = ""
    estimated: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not (0 < self.idle_w < self.busy_w and self.cores > 0 and self.wake_j > 0):
            raise ValueError(f"impossible draw in {self}")
        _check_provenance(self, {"idle_w", "busy_w", "wake_j"})

    @property
    def core_w(self) -> float:
        """What one busy core adds to the idle draw."""
        return (self.busy_w - self.idle_w) / self.cores


@dataclass(frozen=True, slots=True)
class Board:
    title: str
    listen_w: float
    transmit_w: float
    source: str = ""
    estimated: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not 0 < self.listen_w < self.transmit_w:
            raise ValueError(f"impossible draw in {self}")
        _check_provenance(self, {"listen_w", "transmit_w"})

    @property
    def sending_w(self) -> float:
        """What sending adds to listening."""
        return self.transmit_w - self.listen_w


@dataclass(frozen=True, slots=True)
class Chemistry:
    cell_mv: Sequence[int]
    """At even steps from empty to full."""

    def __post_init__(self) -> None:
        if len(self.cell_mv) < 2 or any(low >= high for low, high in pairwise(self.cell_mv)):
            raise ValueError(f"the voltage must rise with the charge in {self}")

    def percent(self, cell_v: float) -> float | None:
        """None for a voltage that no such cell has."""
        curve, mv = self.cell_mv, cell_v * 1000
        if not _LOWEST_OF_EMPTY * curve[0] <= mv <= _HIGHEST_OF_FULL * curve[-1]:
            return None
        if not curve[0] < mv < curve[-1]:
            return 0.0 if mv <= curve[0] else 100.0
        step = bisect_right(curve, mv) - 1
        return (
            100 * (step + (mv - curve[step]) / (curve[step + 1] - curve[step])) / (len(curve) - 1)
        )


def _check_provenance(profile: Host | Board, figures: set[str]) -> None:
    estimated = set(profile.estimated)
    if estimated - figures or (figures - estimated and not profile.source):
        raise ValueError(f"each figure needs a source, or to be marked an estimate, in {profile}")


@cache
def hosts() -> Mapping[str, Host]:
    return {name: Host(**row) for name, row in read_table("hosts").items()}


@cache
def boards() -> Mapping[str, Board]:
    return {name: Board(**row) for name, row in read_table("boards").items()}


@cache
def chemistries() -> Mapping[str, Chemistry]:
    return {name: Chemistry(**row) for name, row in read_table("batteries").items()}
