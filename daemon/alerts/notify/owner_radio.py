"""Alerts as direct messages to the radio that the owner carries, which is known by its key."""

import sqlite3
from collections import deque
from functools import partial

from ....mesh import EMERGENCY_ACCOUNT
from ....providers.contract.actions import Binding, LocalAction, Outcome, Permit, State
from ....providers.contract.errors import Failure, Refusal
from ....providers.contract.texts import MAX_TEXT_BYTES, StockRadio, TextHeard
from ....providers.notifiers import OWNER_ONLY, SHOW, Showing
from ...core import Core
from ...kernel.authority import OWNER
from ...kernel.record import Event, View
from ...kernel.words.texts import shortened
from ...people.guests.texts import Fate, Haste, Sending
from ...people.service import People
from .alerts import MAX_OPEN, TAG_CHARS, Alerts, Rank

OWNER_RADIO = View("owner_radio", "number INTEGER, key BLOB")


@OWNER_RADIO.on("alert.radio_chosen")
def _pin(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute("DELETE FROM owner_radio")
    if event.data:
        sql.execute("INSERT INTO owner_radio VALUES (:number, :key)", dict(event.data))


class OwnerRadio(LocalAction[Showing]):
    name = SHOW
    summary = "Show an alert to the owner, once"
    provider = "radio"
    in_person = True
    arguments = Showing

    def __init__(self, core: Core, alerts: Alerts) -> None:
        self._record, self._steps, self._alerts = core.record, core.executor.steps, alerts
        self._texts, self._pins = core[People].guests.texts, core[People].guests.pins
        self.waiting: dict[str, Sending] = {}
        """By step. A restart empties it, and the alert's next round makes up for that."""
        self._summary: Sending | None = None
        self._summed_up: list[str] = []
        self._summed_up_alerts: list[str] = []
        self.got_in_summary = deque[str](maxlen=MAX_OPEN)
        """The latest alerts whose callers were named in a summary that the radio acknowledged."""
        row = core.record.one("SELECT * FROM owner_radio")
        self.pinned = StockRadio(*row) if row else None
        self._pins.choose_owners(self.pinned)

    def pin(self, radio: StockRadio | None) -> None:
        data = {"number": radio.number, "key": radio.key} if radio else {}
        self._record.append("alerts", "alert.radio_chosen", OWNER.principal, data)
        self.pinned = radio
        self._pins.choose_owners(radio)

    def recognise(self, heard: TextHeard) -> StockRadio | None:
        """The pinned radio, if its key sealed this direct message."""
        if self.pinned is None or heard.channel is not None or heard.key != self.pinned.key:
            return None
        if heard.number != self.pinned.number:  # Firmware 2.8 renumbers a radio.
            self.pin(StockRadio(heard.number, heard.key))
        return self.pinned

    def unavailable(self) -> str | None:
        return None if self.pinned else "no radio is chosen; see `waypost notify radio`"

    def bind(self, args: Showing) -> Binding[Showing]:
        return Binding(args, needs_owner=OWNER_ONLY)

    def describe(self, args: Showing) -> str:
        return f'Alert you on your radio: "{args.text}"'

    def perform(self, permit: Permit, args: Showing) -> Outcome:
        assert self.pinned
        ending = f"\nReply: ack {args.alert[:TAG_CHARS]}" if args.urgent else ""
        is_call = args.account == EMERGENCY_ACCOUNT  # Never shortened: its position is at the end.
        text = args.text if is_call else shortened(args.text, MAX_TEXT_BYTES - len(ending))
        done = partial(self._report, permit)
        haste = Haste.REPEAT if is_call else Haste.ANSWER
        if args.caller and self._sum_up(self.pinned, args.caller):
            haste = Haste.ANSWER
            self._summed_up_alerts.append(args.alert)
        elif args.caller:
            haste = Haste.FIRST
        elif self._alerts.rank_of(args.alert) is Rank.STRANGERS_CALL:
            haste = Haste.SPARE
        sending = self._texts.send(self.pinned, text + ending, args.account, done, haste=haste)
        if not sending:
            raise Refusal(Failure.QUOTA, "too many texts are waiting for the radio")
        self.waiting[permit.step_id] = sending
        return Outcome(State.PENDING, "waiting for the radio")

    def abort(self, permit: Permit) -> None:
        if sending := self.waiting.pop(permit.step_id, None):
            self._texts.withdraw(sending)
        stopped = Outcome(State.CANCELLED, "stopped before your radio acknowledged it")
        self._steps.report(permit.step_id, stopped, [permit.event])

    def _sum_up(self, radio: StockRadio, caller: str) -> bool:
        """Each text takes seconds, so a call that would queue is first named in a summary."""
        firsts = (each for each in [*self.waiting.values(), self._summary] if each)
        if not (queued := [each for each in firsts if self._texts.is_first_in_line(each)]):
            return False
        if self._summary in queued:
            self._texts.withdraw(self._summary)
        else:
            self._summed_up, self._summed_up_alerts = [], []
        self._summed_up += [caller] * (caller not in self._summed_up)
        words = f"MORE CALLS FOR HELP, details follow: {', '.join(self._summed_up)}"
        done = partial(self._note_summary, self._summed_up_alerts)
        self._summary = self._texts.send(radio, words, EMERGENCY_ACCOUNT, done, haste=Haste.FIRST)
        return True

    def _note_summary(self, alerts: list[str], fate: Fate) -> None:
        if fate.acknowledged:
            self.got_in_summary.extend(alerts)

    def _report(self, permit: Permit, fate: Fate) -> None:
        del self.waiting[permit.step_id]
        state = State.PROVIDER_ACCEPTED if fate.acknowledged else State.FAILED
        self._steps.report(permit.step_id, Outcome(state, fate.reason), [permit.event])
