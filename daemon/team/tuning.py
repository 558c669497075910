"""Radios that differ in channel or modem settings drop each other's mail without a word."""

from collections.abc import Iterator, Mapping

from ...providers.contract.links import LinkState, Up
from .roster import Roster

_REJOIN = "make a new code with `waypost team invite`, and `team join --yes` by it"
_RETUNE = "make its LoRa settings match in the Meshtastic app"


def mismatches(roster: Roster | None, links: Mapping[str, LinkState]) -> Iterator[str]:
    """For each of this hub's radios that differs from the team's, how, and the mend."""
    wanted = roster.tuning if roster else {}
    for url, link in links.items():
        own = link.tuning if isinstance(link, Up) else {}
        if setting := next(
            (each for each in own if wanted.get(each, own[each]) != own[each]), None
        ):
            yield (
                f"mismatched {setting}: {url} has {own[setting]}, but the team has "
                f"{wanted[setting]}; {_REJOIN if setting.startswith('channel') else _RETUNE}"
            )
