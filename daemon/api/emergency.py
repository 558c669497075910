"""Calls for help."""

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
            "summary": in_words(call.distress),
            "test": call.distress.test,
            "position": call.distress.position and call.distress.position[:2],
            "battery_percent": call.distress.battery_percent,
            "acknowledged_by": [*map(name, call.acknowledged_by)],
            "stood_down": call.stood_down,
            "age_s": core.clock.now() - call.at,
        }
        for call in core.calls.latest()
    ]
