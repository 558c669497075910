"""Calls for help."""

from ....mesh import Position
from ...core import Core
from ...mail.service import Mail
from ...people.service import People
from ...serve.api.table import Json, operation
from ..emergency.calls import EXPIRED, WITHDRAWN, Call, in_words
from ..emergency.signals import Signal
from ..service import Alerting


@operation("emergency.list", offline=True)
def calls(core: Core) -> list[Json]:
    """The latest 100 calls made or heard, and all that have not ended; oldest first."""
    return [_show_call(core, call) for call in core[Alerting].calls.latest()]


def _show_call(core: Core, call: Call) -> Json:
    is_own, age_s = call.caller == core[Alerting].calls.own_key, core.clock.now() - call.at
    caller = "you" if is_own else core[Mail].book.contacts.label(call.caller)
    is_known_guest = call.guest or core[People].guests.roster.get(call.person)
    who = core[People].guests.roster.title(call.person) if is_known_guest else caller
    hearsay_first = sorted(call.acknowledgements, key=lambda each: each.alias is None)
    names = {each.by: core[Alerting].call_post.name(each) for each in hearsay_first}
    return {
        "id": call.id,
        "from": who if call.guest else caller,
        "who": who,
        "person": call.person,
        "text": call.distress.text,
        "summary": in_words(call.distress, age_s),
        "test": call.distress.test,
        **_whereabouts(call.distress.position, age_s),
        "battery_percent": call.distress.battery_percent,
        "acknowledged_by": [names[key] for key in call.acknowledged_by],
        "answers": [_show_answer(core, each) for each in call.answers],
        "stood_down": call.stood_down,
        "ending": "lapsed" if call.has_lapsed else call.end and _kind(core, call.end),
        "own": is_own and not call.guest,
        "may_stand_down": is_own or call.is_for_guest,
        "from_contact": is_own or bool(core[Mail].book.still_trusted([call.caller])),
        "age_s": age_s,
    }


def _whereabouts(fix: Position | None, since_s: float) -> Json:
    return {
        "position": fix and fix.rounded()[:2],
        "within_m": fix and fix.within_m,
        "position_age_s": fix and fix.age_s + since_s,
        "place": fix and str(fix),
    }


def _show_answer(core: Core, answer: Signal) -> Json:
    waiting, lost = core[Alerting].call_post.unconfirmed(answer)
    return {
        "kind": _kind(core, answer),
        "by": core[Alerting].call_post.name(answer),
        "note": answer.text,
        "age_s": core.clock.now() - answer.at + answer.delay_s,
        "on_its_way_to": [*map(core[Mail].book.contacts.label, waiting)],
        "no_receipt_from": [*map(core[Mail].book.contacts.label, lost)],
    }


def _kind(core: Core, answer: Signal) -> str:
    if answer.is_acknowledgement:
        return "acknowledged"
    if answer.by == answer.caller:
        return {WITHDRAWN: "withdrawn", EXPIRED: "expired"}.get(answer.text, "stood down")
    is_only_here = answer.by == core[Alerting].calls.own_key and not answer.called
    return "cleared" if is_only_here else "stood down"
