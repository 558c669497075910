"""The one path for a plea from a stock radio, and the true answer to it.

Nothing refuses a plea. The limits here only keep repeats, and radios that anyone can make up, from
using the air and the attention that a new call needs.
"""

from collections.abc import Callable

from ....mesh import Position
from ....mesh.position import span
from ....providers.contract.actions import State
from ...kernel.authority import DAY_S, HOUR_S, Ledger, Limit
from ...kernel.authority.reserved import SOS
from ...kernel.executor import Executor
from ...kernel.record import Record
from ...kernel.words.durations import format_duration
from ...kernel.words.rescue import NO_SERVICE
from ...people.guests.commands import Command, Reply, Urgent, Visit
from ...people.guests.guests import Guests
from ...people.guests.plea_words import Plea
from .guest_calls import GuestCalls

CALLS_EACH = 10
"""In an hour. After them, a guest whose call is open adds to it by alerts to this hub's owner."""
PLEAS_EACH = 20
"""In an hour. After them, one in five minutes."""
STRANGERS_PLEAS_EACH, STRANGERS_PLEAS, STRANGERS_PLEAS_A_DAY = 3, 12, 40
_ALL_STRANGERS = "all", STRANGERS_PLEAS
_SLOWED = Limit(1, 300)
_CANCELS = [
    courtesy.format(words)
    for words in ("sos cancel", "cancel sos", "sos cancelled", "sos canceled")
    for courtesy in ("{}", "{} please", "please {}", "{} thanks", "{} thank you", "{} sorry")
]
"""With any other word it may well be a new call, such as `sos cancel that, two hurt`."""
_ROUGH_M = 200
_OLD_S = HOUR_S


class Pleas:
    def __init__(
        self,
        record: Record,
        own_name: str,
        executor: Executor,
        ledger: Ledger,
        calls: GuestCalls,
        guests: Guests,
        can_alert: Callable[[], bool],
    ) -> None:
        self._record = record
        self._own_name = own_name
        self._executor = executor
        self._ledger = ledger
        self._calls = calls
        self._guests = guests
        self._radios = guests.radios
        self._can_alert = can_alert
        self._latest: tuple[object, Reply] = None, None
        cancels = (
            Command(words, self._cancel, listed=lambda visit: False, is_urgent=True)
            for words in _CANCELS
        )
        own = [Command("sos", self.hear, "TEXT", lambda visit: visit.is_enrolled, True), *cancels]
        commands = guests.commands
        commands.provide(lambda: own)
        commands.plead = self.hear
        commands.call_standing = calls.standing
        commands.has_call = lambda guest: calls.is_trusted(guest) and bool(calls.open_calls(guest))

    def hear(self, visit: Visit, plea: Plea = Plea.CLEAR) -> Reply:
        """An app may pass on a message that was taken as a plea already."""
        if self._latest[0] is not visit.message:
            is_trusted = self._calls.is_trusted(visit.actor.principal)
            reply = self._of_guest(visit, plea) if is_trusted else self._of_stranger(visit, plea)
            self._latest = visit.message, reply
        return self._latest[1]

    def _of_guest(self, visit: Visit, plea: Plea) -> Reply:
        guest = visit.actor.principal
        self._guests.replays.keep(visit.message.key, visit.message.id)
        has_call = bool(self._calls.open_calls(guest))
        if plea is Plea.CLEAR and (self._admits("calls", (guest, CALLS_EACH)) or not has_call):
            if self._call(visit):
                return Urgent(self._called(visit))
            has_call = False
        elif not (self._admits("pleas", (guest, PLEAS_EACH)) or self._is_due(guest)):
            self._guests.incoming.file(visit)
            return None
        self._guests.incoming.file(visit, is_plea=True)
        if has_call:
            return Urgent(f"The hub has your call, which stands. {self._who_has_it('this too')}")
        advice = "To call the team for help, send: sos TEXT"
        return Urgent(f"{self._who_has_it('your message')} {advice}")

    def _of_stranger(self, visit: Visit, plea: Plea) -> Reply:
        if not self._admits_stranger(visit, plea):
            self._guests.incoming.file(visit)
            once = visit.actor.principal, 1
            is_told = plea is Plea.CLEAR and self._admits("refusals", once, _ALL_STRANGERS)
            words = f"NOT passed on: too many calls from radios not enrolled here. {NO_SERVICE}"
            return Urgent(words) if is_told else None
        if plea is Plea.CLEAR and visit.message.key and self._call(visit):
            return Urgent(
                f"The hub has your call. {self._who_has_it('it')} You are not enrolled, so no "
                f"team is called. {NO_SERVICE}"
            )
        self._guests.incoming.file(visit, is_plea=True)
        return Urgent(f"{self._who_has_it('your message')} {NO_SERVICE}")

    def _admits_stranger(self, visit: Visit, plea: Plea) -> bool:
        """Each kind is counted apart, so that chat which only might be a plea holds up no call."""
        kind, own = plea.name.lower(), (visit.actor.principal, STRANGERS_PLEAS_EACH)
        if not visit.message.key and visit.radio.number in self._guests.pins.keys.by_number:
            # It is most likely an enrolled guest or the owner, whom no crowd may shut out.
            return self._admits(f"known numbers' {kind} pleas", own, a_day=STRANGERS_PLEAS_A_DAY)
        resource = f"strangers' {kind if visit.message.key else 'unproved'} pleas"
        return self._admits(resource, own, _ALL_STRANGERS, a_day=STRANGERS_PLEAS_A_DAY)

    def _call(self, visit: Visit) -> bool:
        step = self._executor.submit(visit.actor, SOS, {"text": visit.text})
        return step.started and step.state is not State.FAILED

    def _called(self, visit: Visit) -> str:
        where = _whereabouts(self._radios.position(visit.radio.number))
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

    def _is_due(self, guest: str) -> bool:
        if is_due := self._ledger.balance("pleas", guest, _SLOWED).left >= 1:
            self._ledger.spend(guest, [("pleas", guest, 1)])
        return is_due

    def _admits(self, resource: str, *hourly: tuple[str, int], a_day: int | None = None) -> bool:
        """Counts one against each account, if all have room. `a_day` is for the last of them."""
        limits = [(account, Limit(most, HOUR_S)) for account, most in hourly]
        limits += [(hourly[-1][0], Limit(a_day, DAY_S))] if a_day else []
        if any(self._ledger.balance(resource, *each).left < 1 for each in limits):
            return False
        self._ledger.spend(hourly[0][0], [(resource, account, 1) for account, _ in hourly])
        return True


def _whereabouts(fix: Position | None) -> str:
    ask = "send sos with where you are."
    if fix is None:
        return f"No position: {ask}"
    if fix.within_m is None or fix.within_m > _ROUGH_M:
        return f"Position {f'±{span(fix.within_m)}' if fix.within_m else 'unsure'}: {ask}"
    age = format_duration(fix.age_s)
    return f"Position {age} old: {ask}" if fix.age_s > _OLD_S else f"Position {age} old."
