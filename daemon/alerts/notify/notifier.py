"""Ties alerts together: what raises them, what shows them, and what ends them."""

import re
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from itertools import takewhile

from ....mesh import EMERGENCY_ACCOUNT
from ....mesh.distress import MAX_DISTRESS_TEXT_BYTES
from ....providers.contract.actions import Labels, State
from ....providers.contract.errors import Refusal
from ....providers.contract.texts import MAX_TEXT_BYTES, TextHeard
from ...core import Core
from ...kernel.authority import OWNER
from ...kernel.words.texts import shortened
from ...mail.contacts import GUEST
from ...mail.inbox import Letter
from ...mail.service import Mail
from ...people.service import People
from ..emergency.actions import Acknowledge
from ..emergency.calls import Call, Calls
from .action import LETTER_KIND, Notify
from .alerts import TAG_CHARS, Alert, Alerts, Rank
from .occasions import ABOUT_STEP, Occasions
from .outages import Outages
from .owner_radio import OwnerRadio
from .rounds import Rounds, is_news

_GLIMPSE_BYTES = 50
_ACK = re.compile(r"\W*ack\b(?P<rest>(?P<gap>\W*)(?P<word>\w*)(?P<after>.*))", re.I | re.S)
_AROUND_NOTE = " \n\t.,:;!-–—"


class Notifier:
    """Raises and shows alerts in each turn, and takes the owner's acknowledgements."""

    def __init__(self, core: Core, calls: Calls) -> None:
        self._record, self._executor, self._own_name = core.record, core.executor, core.config.name
        self._inbox, self._guests, self._calls = core[Mail].inbox, core[People].guests, calls
        self._has_resumed = False
        self._alerts = alerts = Alerts(core.record)
        self.radio = OwnerRadio(core, alerts)
        self.rounds = Rounds(core, alerts, self.radio)
        self._occasions = Occasions(core, alerts, calls)
        self._outages = Outages(core.record, core.links)
        self.actions = Notify(core, alerts, self.rounds), self.radio
        core.record.on_forget.append(self._forget_quotes)

    def wake_at(self) -> float | None:
        times = self._outages.wake_at(), self.rounds.wake_at()
        return min((at for at in times if at is not None), default=None)

    def advance(self) -> None:
        can_show = bool(self.rounds.outlets())
        for link, words, event in self._outages.news():
            self._inbox.add(Letter(LETTER_KIND, words), event.seq, Labels())
            self.rounds.end_all_about(link, "the link's state changed")
            if can_show:
                self._alerts.add(words, Rank.ORDINARY, event.seq, about=link)
        if self._occasions.advance(can_show) and not can_show:
            self._end_outdated_pleas()
        if can_show and not self._has_resumed:
            self._has_resumed = True
            for alert in self.open():
                if alert.is_plea and self.rounds.was_cut_off(alert):
                    self.rounds.show(alert, self._occasions.caller_of(alert))
        for rank, at in self._alerts.due_at().items() if can_show else ():
            if at <= self._record.clock.now():
                self._show_due(rank)

    def needed(self) -> Iterator[str]:
        """The streams that open alerts are about, or were shown by."""
        for about, steps in self._record.rows("SELECT about, steps FROM alerts"):
            yield about.removeprefix(ABOUT_STEP)
            yield from steps.split()

    def open(self) -> list[Alert]:
        """Leaves out pleas that were never shown, while there is no way to show them."""
        can_show = bool(self.rounds.outlets())
        alerts = (each for each in self._alerts.open() if can_show or not is_news(each))
        return [alert for alert in alerts if not self._why_ended(alert)]

    def find(self, typed: str | None) -> Alert:
        """By the start of its id. With none, the one urgent alert that the owner can have seen."""
        return self._choose(typed, [each for each in self.open() if each.is_urgent and each.rounds])

    def acknowledge(self, alert: Alert, note: str = "") -> bool:
        """Returns whether it was a call for help, whose caller is now told, with the note."""
        self.rounds.end(alert, "you acknowledged it")
        if call := self._occasions.call_of(alert):
            return self._acknowledge_call(call, note)
        if alert.about.startswith(GUEST):
            words = f"{self._own_name} has seen your message" + (f': "{note}"' if note else ".")
            self._guests.post.tell(alert.about, words, alert.last_event, is_urgent=True)
            return True
        return False

    def takes(self, heard: TextHeard) -> bool:
        """Whether it was the owner's `ack`, which no quota or setting for guests may hold up."""
        if (radio := self.radio.recognise(heard)) is None or not (
            ack := _ACK.fullmatch(heard.text)
        ):
            return False
        self._guests.replays.keep(heard.key, heard.id)
        tag, note = self._tag_and_note(ack)
        try:
            if call := self._call_with_no_alert(tag):
                text, is_told = call.distress.text, self._acknowledge_call(call, note)
            else:
                alert = self._find_for_radio(tag)
                text, is_told = alert.text, self.acknowledge(alert, note)
            reply = f"Acknowledged {_glimpse(text)}." + " The caller will be told." * is_told
        except Refusal as refusal:
            reply, is_told = f"Not acknowledged: {refusal}", False
        account = EMERGENCY_ACCOUNT if is_told else OWNER.principal
        self._guests.texts.send(radio, shortened(reply, MAX_TEXT_BYTES), account)
        return True

    def _forget_quotes(self, streams: Set[str], events: Sequence[int]) -> None:
        """An alert for a held step quotes that step, so the two are erased together."""
        rows = self._record.rows(
            "SELECT id, about FROM alerts WHERE about LIKE ?", ABOUT_STEP + "%"
        )
        if quoting := [each for each, about in rows if about.removeprefix(ABOUT_STEP) in streams]:
            self._record.forget("node", quoting)

    def _find_for_radio(self, tag: str | None) -> Alert:
        """With no tag, the owner can only mean an alert that their radio has received.

        If it has received none, the most pressing is shown again, now that they are in range.
        """
        urgent = [each for each in self.open() if each.is_urgent]
        if tag or not urgent:
            return self.find(tag)
        if received := [each for each in urgent if self.rounds.has_reached_radio(each)]:
            return self._choose(None, received)
        missed = min(urgent, key=lambda each: (list(Rank).index(each.rank), -each.at))
        self.rounds.show(missed)
        words = f"you may have missed {_glimpse(missed.text)}; to answer it, send ack {missed.tag}"
        raise Refusal("unknown_id", words)

    def _choose(self, typed: str | None, shown: list[Alert]) -> Alert:
        found = shown
        if typed:
            start = typed.strip().lower()
            is_enough = len(start) >= TAG_CHARS
            found = [each for each in self.open() if is_enough and each.id.startswith(start)]
        if len(found) > 1:
            options = "; ".join(
                f"{each.id if typed else each.tag} {_glimpse(each.text)}" for each in found
            )
            raise Refusal("ambiguous_id", f"say which: {options}")
        if not found:
            cause = f"no open alert has the id {typed!r}" if typed else "no alert waits for you"
            tags = " or ".join(f"ack {each.tag}" for each in shown)
            mend = f"try {tags}" if tags else "for calls for help, see `waypost emergency list`"
            raise Refusal("unknown_id", f"{cause}; {mend}")
        return found[0]

    def _call_with_no_alert(self, tag: str | None) -> Call | None:
        """A teammate's acknowledgement ends the alert, but the owner may still want to answer."""
        if tag is None or any(alert.id.startswith(tag) for alert in self.open()):
            return None
        calls = filter(None, map(self._calls.find, self._alerts.subjects(tag)))
        return next((call for call in calls if not call.stood_down), None)

    def _acknowledge_call(self, call: Call, note: str) -> bool:
        with suppress(Refusal):  # The caller may no longer be a contact.
            args = {"id": call.id, "note": shortened(note, MAX_DISTRESS_TEXT_BYTES)}
            return self._executor.submit(OWNER, Acknowledge.name, args).state is not State.FAILED
        return False

    def _tag_and_note(self, ack: re.Match[str]) -> tuple[str | None, str]:
        """A word that looks like a tag is taken as one, even if its alert has ended.

        Otherwise a late `ack` would count as untagged, and end an alert that the owner never saw.
        """
        word = ack["word"].lower()
        is_open = len(word) >= TAG_CHARS and any(each.id.startswith(word) for each in self.open())
        is_alone = not ack["after"].strip(_AROUND_NOTE)
        if is_open or (len(word) == TAG_CHARS and (is_alone or ack["gap"].isspace())):
            return word, ack["after"].strip(_AROUND_NOTE)
        return None, ack["rest"].strip(_AROUND_NOTE)

    def _end_outdated_pleas(self) -> None:
        """With no way to show alerts, no round ends them, and their calls could never be erased."""
        for alert in self._alerts.due(Rank.CALL) + self._alerts.due(Rank.STRANGERS_CALL):
            if reason := self._why_ended(alert):
                self.rounds.end(alert, reason)

    def _show_due(self, rank: Rank) -> None:
        for alert in takewhile(self.rounds.affords, self._alerts.due(rank)):
            if reason := self._why_ended(alert):
                self.rounds.end(alert, reason)
            else:
                self.rounds.show(alert, self._occasions.caller_of(alert) * is_news(alert))

    def _why_ended(self, alert: Alert) -> str | None:
        return self._occasions.is_over(alert) or self.rounds.is_done(alert)


def _glimpse(text: str) -> str:
    return f'"{shortened(text, _GLIMPSE_BYTES)}"'
