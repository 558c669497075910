"""What a radio link reports about the keys in its radio."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .texts import Introduced, RadioNotice


@dataclass(frozen=True, slots=True)
class Listed(Introduced):
    """The radios in our radio's table, as it shows them when a host connects."""

    heard_at: Mapping[int, float] = field(default_factory=dict)
    """By number: Unix time by the radio's clock, for those it heard while that was set."""


@dataclass(frozen=True, slots=True)
class Unopened(RadioNotice):
    """A direct message from a pinned number could not be opened. Anyone can forge one."""
