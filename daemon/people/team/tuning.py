"""Radios that differ in channel or modem settings drop each other's mail without a word."""

from collections.abc import Iterator, Mapping

from ....providers.contract.links import Blocked, LinkState, Up
from ....providers.meshtastic.urls import is_radio
from ...core import UNTRIED
from .roster import Roster

_REJOIN = "make a new code with `waypost team invite`, and `team join --yes` by it"
_PRESET_TOO = "that also does the work of `waypost radio setup --preset {preset}`"
_PRESET_ALONE = (
    "run `waypost team join CODE --yes`, or stop the daemon and run "
    "`waypost radio setup --preset {preset}`"
)


def obstacles(roster: Roster, links: Mapping[str, LinkState]) -> Iterator[str]:
    """Every known cause that keeps this hub from hearing its team."""
    for url, link in links.items():
        if not is_radio(url) or isinstance(link, Up):
            continue
        if link == UNTRIED:
            yield f"{url} has not been read yet; if the daemon is stopped, start it: waypost run"
        else:
            yield f"{url} is {'blocked' if isinstance(link, Blocked) else 'down'}: {link.reason}"
    yield from mismatches(roster, links)


def mismatches(roster: Roster | None, links: Mapping[str, LinkState]) -> Iterator[str]:
    """For each of this hub's radios that differs from the team's, every way how, and the mend."""
    for url, link in links.items():
        own = link.tuning if isinstance(link, Up) else {}
        if roster and own and (found := "; ".join(_findings(url, own, roster.tuning))):
            yield found


def _findings(url: str, own: Mapping[str, str], team: Mapping[str, str]) -> Iterator[str]:
    from ....providers.meshtastic.tuning import Difference, differences, how_to_match

    on_channel = [
        Difference(key, own[key], team[key])
        for key in ("channel", "channel key")
        if key in own and team.get(key, own[key]) != own[key]
    ]
    on_air = differences(own, team)
    for each in on_channel + on_air:
        yield f"mismatched {each.setting}: {url} has {each.own}, but the team has {each.theirs}"
    if on_channel:
        yield _REJOIN
    if on_air:
        yield how_to_match(own, team, _PRESET_TOO if on_channel else _PRESET_ALONE)
