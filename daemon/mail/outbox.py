"""Turns the mesh's evidence about a message into its state, and its reason for waiting."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from ...mesh import Progress, Wait, facts
from ...providers.contract.actions import Outcome, Permit, Query, State
from ..kernel.authority import OWNER, Actor
from ..kernel.executor import Executor, Step
from ..kernel.record import Event, Record
from ..kernel.words.durations import format_duration
from .address_book import Addressee
from .airtime import AirtimeBudgets
from .contacts import GUEST, Contacts
from .inbox import QUERY_ROWS
from .post import Post
from .stored_facts import event_kind

PROVIDER = "mesh"
UNRECEIPTED = (State.PENDING, State.RELAY_CUSTODY)

_EVIDENCE = {
    facts.Sealed: State.PENDING,
    facts.HandedOver: State.RELAY_CUSTODY,
    facts.Delivered: State.DELIVERED,
    facts.Expired: State.EXPIRED,
    facts.Cancelled: State.CANCELLED,
}
_STATES_BY_KIND = {event_kind(fact_type): state for fact_type, state in _EVIDENCE.items()}
_READDRESSED = event_kind(facts.Readdressed)

_PRECEDENCE = (
    State.DELIVERED,
    State.PARTIALLY_DELIVERED,
    State.RELAY_CUSTODY,
    State.PENDING,
    State.PROVIDER_ACCEPTED,
    State.EXPIRED,
    State.CANCELLED,
)

_WAITING = {
    Wait.NO_LINK: "no link that may carry it is up; see `waypost status` and `waypost route`",
    Wait.DUTY_CYCLE: "the region's duty cycle is used up for now",
    Wait.SENDING: "on its way to {to}, unconfirmed so far",
    Wait.NOT_A_CONTACT: "{to} seems not to have your card; it arrives once they accept it",
    Wait.KEY_CHANGED: "{to}'s radio seems to have another key; get their card and add it --replace",
    Wait.WITH_RELAY: "{relays} took a sealed copy; no receipt from {to} yet",
    Wait.NO_ANSWER: "{to}'s radio was last heard {ago} ago, but no receipt has come from it",
    Wait.OUT_OF_REACH: "{to} is out of reach, and no relay has taken a copy",
}


class UnsealedMail(Protocol):
    """Takes a message to those of its addressees who have no key to seal it for."""

    max_text_bytes: int

    def check_room(self, permit: Permit, to: Addressee) -> None:
        """Raises `Refusal`."""

    def accept(
        self, permit: Permit, to: Addressee, text: str, ttl_s: float, may_share: bool
    ) -> None: ...

    def waiting(self, step_id: str) -> list[str]: ...

    def withdraw(self, step_id: str) -> None: ...

    def fates(self, history: Sequence[Event]) -> dict[str, Outcome]: ...

    def tell_sender(self, step: Step, states: list[State]) -> None:
        """Is told how a guest's message now stands with each of its recipients."""


class Outbox:
    unsealed: UnsealedMail
    """Set by `Mail.add_guests`."""

    def __init__(
        self,
        record: Record,
        executor: Executor,
        contacts: Contacts,
        post: Post,
        airtime: AirtimeBudgets,
    ) -> None:
        self._airtime = airtime
        self._record = record
        self._executor = executor
        self._contacts = contacts
        self._post = post
        self.query = Query(
            "mail.outbox",
            ["id", "to", "text", "state", "reason", "age_s"],
            rows=self._latest_and_waiting,
            is_partial=lambda: executor.steps.started_more_than(PROVIDER, QUERY_ROWS),
        )
        for fact_type in _EVIDENCE.keys() - {facts.Sealed}:
            post.subscribe(fact_type, self._update_state)

    def messages(
        self, limit: int | None, before: str | None = None, principal: str | None = None
    ) -> list[dict[str, Any]]:
        """With a principal, also its own messages that wait for the owner's approval."""
        steps = self._executor.steps
        found, end = steps.started(PROVIDER, limit, before, principal), before and steps.get(before)
        found += [
            step
            for step in (steps.held() if principal else ())
            if (step.provider, step.actor) == (PROVIDER, Actor(principal or ""))
            and not (end and step.seq >= end.seq)
        ]
        found.sort(key=lambda step: step.seq)
        return [*map(self._shown, found[-limit:] if limit else found)]

    def reason(self, step: Step) -> str:
        """The recorded reason, or for mail that still waits, what holds it up right now."""
        waiting = self._post.progress(step.id) if step.under_way else []
        if self.unsealed.waiting(step.id):
            return self.outcome(step.id).reason
        if len(waiting) == 1 and step.state in UNRECEIPTED:
            return self._why(waiting[0])
        return self.outcome(step.id).reason if waiting else step.reason

    def recipients(self, step: Step) -> list[dict[str, Any]]:
        now, history = self._post.now, self._evidence(step.id)
        waiting = {each.to: each for each in self._post.progress(step.id)}
        return [
            {"name": self._contacts.label(key), "state": state}
            | (self._progress(waiting[key], now) if key in waiting else {})
            for key, state in _sealed_fates(history).items()
        ] + [
            {"name": key if key == OWNER.principal else self._contacts.label(key)}
            | {"state": fate.state, "reason": fate.reason}
            for key, fate in self.unsealed.fates(history).items()
        ]

    def outcome(self, step_id: str) -> Outcome:
        return self._read(step_id)[0]

    def update(self, step_id: str, cause: int) -> None:
        """Records a message's new state. An id that is not a started step's is ignored."""
        steps = self._executor.steps
        if principal := steps.started_by(step_id):
            outcome, states = self._read(step_id)
            steps.report(step_id, outcome, [cause])
            if principal.startswith(GUEST):
                self.unsealed.tell_sender(steps.get(step_id), states)

    def _latest_and_waiting(self) -> list[dict[str, Any]]:
        """The latest messages, and older ones that still have no receipt."""
        latest = self._executor.steps.started(PROVIDER, QUERY_ROWS)
        waiting = self._executor.steps.in_states(PROVIDER, UNRECEIPTED, QUERY_ROWS)
        older = [step for step in waiting if step.seq < latest[0].seq]
        return [*map(self._shown, older + latest)]

    def _shown(self, step: Step) -> dict[str, Any]:
        return {
            "id": step.id,
            "to": step.args["to"],
            "text": step.args.get("text") or self._executor.describe(step),
            "state": step.state,
            "held": step.held,
            "reason": self.reason(step),
            "age_s": self._post.now - step.created_at,
        }

    def _progress(self, progress: Progress, now: float) -> dict[str, Any]:
        return {
            "reason": self._why(progress),
            "holders": [self._contacts.label(key) for key in progress.relays],
            "tries": progress.tries,
            "next_retry_s": progress.next_try_at and max(0.0, progress.next_try_at - now),
            "expires_in_s": progress.expires_at - now,
        }

    def _why(self, progress: Progress) -> str:
        if progress.reason is Wait.BUDGET:
            return f"{self._airtime.why_held(progress.account)}; see `waypost budget`"
        heard_at = progress.last_heard_at
        ago = None if heard_at is None else format_duration(self._post.now - heard_at)
        why = _WAITING[progress.reason].format(
            to=self._contacts.label(progress.to), relays=self._listed(progress.relays), ago=ago
        )
        if progress.reason is Wait.OUT_OF_REACH and ago:
            why += f" (last heard {ago} ago)"
        if progress.reason is Wait.OUT_OF_REACH and progress.tries:
            why = f"sent but unconfirmed: {why}"  # It may be the receipt that was lost.
        if missing := progress.pieces_missing:
            why += f"; at their last answer, {missing} of its {progress.pieces} pieces were missing"
        return why

    def _update_state(self, fact: facts.MailFact, event: Event) -> None:
        self.update(fact.message, event.seq)

    def _evidence(self, step_id: str) -> list[Event]:
        """What happened to a message, without the executor's own events."""
        query = "SELECT * FROM events WHERE stream = ? AND kind NOT GLOB 'step.*' ORDER BY seq"
        return [Event.from_row(row) for row in self._record.rows(query, step_id)]

    def _read(self, step_id: str) -> tuple[Outcome, list[State]]:
        """How a message stands as a whole, and with each of its recipients."""
        history = self._evidence(step_id)
        sealed, parts = _sealed_fates(history), list(self.unsealed.fates(history).values())
        if not parts:
            return self._outcome(sealed), [*sealed.values()]
        whole = _together([self._outcome(sealed), *parts] if sealed else parts)
        return whole, [*sealed.values(), *(part.state for part in parts)]

    def _outcome(self, fates: dict[str, State]) -> Outcome:
        done = self._listed(key for key, state in fates.items() if state is State.DELIVERED)
        rest = self._listed(key for key, state in fates.items() if state is not State.DELIVERED)
        if not rest:
            return Outcome(State.DELIVERED, f"receipt from {done}")
        if done:
            return Outcome(State.PARTIALLY_DELIVERED, f"receipt from {done}, but none from {rest}")
        for state, reason in (
            (State.RELAY_CUSTODY, f"a relay took a sealed copy; no receipt from {rest} yet"),
            (State.PENDING, f"no receipt from {rest} yet"),
            (State.EXPIRED, f"no receipt from {rest} came in time"),
        ):
            if state in fates.values():
                return Outcome(state, reason)
        return Outcome(State.CANCELLED, "withdrawn; a copy that was already out may still arrive")

    def _listed(self, keys: Iterable[str]) -> str:
        return ", ".join(map(self._contacts.label, keys))


def _sealed_fates(history: Sequence[Event]) -> dict[str, State]:
    fates = {}
    for event in history:
        if state := _STATES_BY_KIND.get(event.kind):
            fates[event.data["to"]] = state
        elif event.kind == _READDRESSED:
            del fates[event.data["to"]]
    return fates


def _together(parts: list[Outcome]) -> Outcome:
    """One outcome for all recipients. It is `delivered` only if every part is."""
    states, reason = {part.state for part in parts}, ". ".join(part.reason for part in parts)
    if State.DELIVERED in states and len(states) > 1:
        return Outcome(State.PARTIALLY_DELIVERED, reason)
    return Outcome(next(state for state in _PRECEDENCE if state in states), reason)
