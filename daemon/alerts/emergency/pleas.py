"""The one path for a plea from a stock radio, and the true answer to it.

Nothing refuses a plea. The limits here only keep repeats, and radios that anyone can make up, from
using the air and the attention that a new call needs.
"""

from functools import partial

from ....mesh import Position
from ....mesh.position import span
from ....providers.contract.actions import State
from ...core import Core
from ...kernel.authority import DAY_S, HOUR_S, Limit
from ...kernel.authority.reserved import SOS
from ...kernel.words.durations import format_duration
from ...kernel.words.rescue import NO_SERVICE
from ...people.guests.commands import Command, Reply, Urgent, Visit
from ...people.guests.plea_words import Plea
from ...people.service import People
from ..notify.notifier import Notifier
from .guest_calls import GuestCalls

CALLS_EACH = 10
"""In an hour. After them, a guest whose call is open adds to it by alerts to this hub's owner."""
PLEAS_EACH = 20
"""In an hour. After them, one in five minutes."""
STRANGERS_PLEAS_EACH, STRANGERS_PLEAS, STRANGERS_PLEAS_A_DAY = 3, 12, 40
_CALLS, _PLEAS, _SLOWED = Limit(CALLS_EACH, HOUR_S), Limit(PLEAS_EACH, HOUR_S), Limit(1, 300)
_ALL_STRANGERS = Limit(STRANGERS_PLEAS, HOUR_S)
_CANCELS = [
    courtesy.format(words)
    for words in ("sos cancel", "cancel sos", "sos cancelled", "sos canceled")
    for courtesy in ("{}", "{} please", "please {}", "{} thanks", "{} thank you", "{} sorry")
]
"""With any other word it may well be a new call, such as `sos cancel that, two hurt`."""
_ROUGH_M = 200
_OLD_S = HOUR_S


class Pleas:
    """The `PleaHandler` for guests' texts."""

    def __init__(self, core: Core, calls: GuestCalls, notifier: Notifier) -> None:
        self._record, self._executor, self._ledger = core.record, core.executor, core.ledger
        self._guests, self._incoming = core[People].guests, core[People].incoming
        self._own_name, self._calls = core.config.name, calls
        self._can_alert = notifier.rounds.reaches_person
        self._latest: tuple[object, Reply] = None, None
        self.standing, self.takes_ack = calls.standing, notifier.takes

    def commands(self) -> list[Command]:
        urgent = partial(Command, is_urgent=True)
        sos = urgent(
            "sos",
            self.hear,
            "TEXT",
            listed=lambda visit: visit.is_enrolled,
            follows_plea=lambda visit: False,
        )
        return [sos, *(urgent(each, self._cancel, listed=lambda visit: False) for each in _CANCELS)]

    def has_call(self, guest: str) -> bool:
        return self._calls.is_trusted(guest) and bool(self._calls.open_calls(guest))

    def hear(self, visit: Visit, plea: Plea = Plea.CLEAR) -> Reply:
        """A message that comes twice, as when an app passes it on, gets the same answer again."""
        if self._latest[0] is not visit.message:
            is_trusted = self._calls.is_trusted(visit.actor.principal)
            reply = self._of_guest(visit, plea) if is_trusted else self._of_stranger(visit, plea)
            self._latest = visit.message, reply
        return self._latest[1]

    def _of_guest(self, visit: Visit, plea: Plea) -> Reply:
        guest = visit.actor.principal
        self._guests.replays.keep(visit.message.key, visit.message.id)
        has_call = bool(self._calls.open_calls(guest))
        if plea is Plea.CLEAR and (self._admit(visit, "calls", _CALLS) or not has_call):
            if self._call(visit):
                return Urgent(self._called(visit))
            has_call = False
        elif not (self._admit(visit, "pleas", _PLEAS) or self._admit(visit, "pleas", _SLOWED)):
            self._incoming.file(visit)
            return None
        self._incoming.file(visit, is_plea=True)
        if has_call:
            return Urgent(f"The hub has your call, which stands. {self._who_has_it('this too')}")
        advice = "To call the team for help, send: sos TEXT"
        return Urgent(f"{self._who_has_it('your message')} {advice}")

    def _of_stranger(self, visit: Visit, plea: Plea) -> Reply:
        if not self._admits_stranger(visit, plea):
            self._incoming.file(visit)
            once = Limit(1, HOUR_S)
            is_told = plea is Plea.CLEAR and self._admit(visit, "refusals", once, _ALL_STRANGERS)
            words = f"NOT passed on: too many calls from radios not enrolled here. {NO_SERVICE}"
            return Urgent(words) if is_told else None
        if plea is Plea.CLEAR and visit.message.key and self._call(visit):
            return Urgent(
                f"The hub has your call. {self._who_has_it('it')} You are not enrolled, so no "
                f"team is called. {NO_SERVICE}"
            )
        self._incoming.file(visit, is_plea=True)
        return Urgent(f"{self._who_has_it('your message')} {NO_SERVICE}")

    def _admits_stranger(self, visit: Visit, plea: Plea) -> bool:
        """Each kind is counted apart, so that chat which only might be a plea holds up no call."""
        kind, who = "clear" if plea is Plea.CLEAR else "doubtful", visit.actor.principal
        own, daily = Limit(STRANGERS_PLEAS_EACH, HOUR_S), Limit(STRANGERS_PLEAS_A_DAY, DAY_S)
        if not visit.message.key and visit.radio.number in self._guests.pins.keys.by_number:
            # It is most likely an enrolled guest or the owner, whom no crowd may shut out.
            return self._ledger.admit(who, f"known numbers' {kind} pleas", (who, own), (who, daily))
        resource = f"strangers' {kind if visit.message.key else 'unproved'} pleas"
        return self._admit(visit, resource, own, _ALL_STRANGERS, daily)

    def _call(self, visit: Visit) -> bool:
        step = self._executor.submit(visit.actor, SOS, {"text": visit.text})
        return step.started and step.state is not State.FAILED

    def _called(self, visit: Visit) -> str:
        where = _whereabouts(self._guests.radios.position(visit.radio.number))
        if visit.text.casefold().startswith("cancel"):
            where += " To stand down, send only: sos cancel."
        unseen = "Nobody has seen it yet; you will hear who does."
        is_for_team = self._calls.is_sent_on(visit.actor.principal)
        if is_for_team and self._record.is_in_memory:
            state = f", but its disk has failed: the team is NOT called. {self._who_has_it('it')}"
        elif is_for_team:
            unalerted = "Nobody here was alerted; you will hear who sees it."
            state = f" and is passing it to the team. {unseen if self._can_alert() else unalerted}"
        elif self._can_alert():
            state = f". {unseen}"
        else:
            state = ", but can alert nobody: it may go unread."
        return f"The hub has your call{state} {where} {NO_SERVICE}"

    def _who_has_it(self, what: str) -> str:
        if self._can_alert():
            return f"{self._own_name} is being alerted to {what}."
        return f"Nobody was alerted: {self._own_name}'s inbox has {what}, and may go unread."

    def _cancel(self, visit: Visit) -> Reply:
        guest = visit.actor.principal
        has_call = bool(self._calls.open_calls(guest))
        if has_call or self._calls.is_trusted(guest):
            self._guests.replays.keep(visit.message.key, visit.message.id)
        if not has_call:
            if elsewhere := self._calls.standing(guest):
                return Urgent(f"NOT stood down. {elsewhere} Send sos cancel to that hub.")
            return "You have no open call at this hub."
        step = self._executor.submit(visit.actor, SOS, {"cancel": True})
        if step.state is State.FAILED:
            return Urgent("Your call still stands. Write to the team: mail NAME TEXT")
        told = ", and the team is being told" * (step.state is State.PENDING)
        return Urgent(f"Your call is stood down{told}. If you still need help, send: sos")

    def _admit(self, visit: Visit, resource: str, own: Limit, *shared: Limit) -> bool:
        """`shared` are the limits on all strangers together."""
        who = visit.actor.principal
        return self._ledger.admit(who, resource, (who, own), *(("all", each) for each in shared))


def _whereabouts(fix: Position | None) -> str:
    ask = "send sos with where you are."
    if fix is None:
        return f"No position: {ask}"
    if fix.within_m is None or fix.within_m > _ROUGH_M:
        return f"Position {f'±{span(fix.within_m)}' if fix.within_m else 'unsure'}: {ask}"
    age = format_duration(fix.age_s)
    return f"Position {age} old: {ask}" if fix.age_s > _OLD_S else f"Position {age} old."
