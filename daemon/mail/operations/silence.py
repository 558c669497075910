"""Notices a radio that hears nobody: the only sign of a wrong preset or a missing antenna."""

from ....mesh.values import LinkKind
from ....providers.contract.links import Up
from ...core import Core
from ...kernel.authority import HOUR_S
from ...kernel.words.durations import format_duration
from ...people.service import People

# Every stock radio gives its name every three hours, whatever else it has turned off.
_SILENT_AFTER_S = 6 * HOUR_S


def silence(core: Core, url: str, patience_s: float = 0.0) -> str | None:
    """Says so if a radio hears nobody. One that has yet to hear any gets `patience_s` to do so."""
    link, now = core.links[url], core.clock.now()
    if not isinstance(link, Up) or link.kind is not LinkKind.RADIO:
        return None
    heard_at = core[People].guests.radios.last_heard_at(url)
    quiet_s = now - (core.started_at if heard_at is None else heard_at)
    if quiet_s < (patience_s if heard_at is None else _SILENT_AFTER_S):
        return None
    span = format_duration(quiet_s)
    when = f"since the node started, {span} ago" if heard_at is None else f"for {span}"
    settings = (
        "{preset} at {MHz} MHz".format_map(link.tuning) if "MHz" in link.tuning else "its settings"
    )
    return (
        f"No other radio has been heard {when}. If some are in range, check the antenna, and that "
        f"they too are on {settings}; see `waypost radio setup --preset`."
    )
