"""Calls for help."""

from ...mesh import Position
from ..core import Core
from ..emergency.calls import in_words
from .table import Json, operation


@operation("emergency.list", offline=True)
def calls(core: Core) -> list[Json]:
    """The latest 100 calls made or heard, and as many unanswered ones; oldest first."""

    def name(key: str) -> str:
        return "you" if key == core.calls.own_key else core.book.contacts.label(key)

    return [
        {
            "id": call.id,
            "from": core.guests.roster.title(call.guest) if call.guest else name(call.caller),
            "text": call.distress.text,
            "summary": in_words(call.distress, core.clock.now() - call.at),
            "test": call.distress.test,
            **_whereabouts(call.distress.position, core.clock.now() - call.at),
            "battery_percent": call.distress.battery_percent,
            "acknowledged_by": [*map(name, call.acknowledged_by)],
            "stood_down": call.stood_down,
            "age_s": core.clock.now() - call.at,
        }
        for call in core.calls.latest()
    ]


def _whereabouts(fix: Position | None, since_s: float) -> Json:
    return {
        "position": fix and fix.rounded()[:2],
        "within_m": fix and fix.within_m,
        "position_age_s": fix and fix.age_s + since_s,
        "place": fix and str(fix),
    }
