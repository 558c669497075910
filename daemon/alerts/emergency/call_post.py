"""Hears calls and their answers, and keeps all who were called in step.

A caller lists whom they called. Each of those then sends their own answer to all the others, so it
needs no caller in reach, and nobody has to be believed about what another said. The caller passes
an acknowledgement on only to those who may not know its author, and that shows as hearsay.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ....mesh import EMERGENCY_ACCOUNT, Distress, DistressKind, facts
from ....mesh.distress import MAX_DISTRESS_TEXT_BYTES
from ....providers.contract.actions import Labels
from ...core import Core
from ...kernel.authority import DAY_S
from ...kernel.record import Event
from ...kernel.words.durations import format_duration
from ...kernel.words.ids import new_id
from ...kernel.words.texts import shortened
from ...mail.channel import NodeChannel
from ...mail.inbox import Letter
from ...mail.service import Mail
from ...mail.stored_facts import event_kind
from ...people.service import People
from . import news
from .calls import EXPIRED, WITHDRAWN, Call, Calls, in_words
from .channels import NewsChannel, SignalChannel
from .signals import CALLED, Signal, short_key

MAX_PASSED_ON = 3
"""Of one contact's acknowledgements of one call, since each costs the caller airtime."""
_LATE_S = 300.0
_UNREADABLE = "An emergency message that this node cannot read. Ask the sender."


class CallPost:
    def __init__(self, core: Core, calls: Calls) -> None:
        self._record, self._own_key, mail = core.record, core.identity.key, core[Mail]
        self._book, self._post, self._inbox = mail.book, mail.post, mail.inbox
        self._teammates = core[People].team.hubs
        self._calls = calls
        self.signals, self.news = SignalChannel(core, mail), NewsChannel(core, mail)
        calls.on_signal.append(self._follow_own_call)

    def others(self, call: Call) -> list[str]:
        """The keys of the contacts who were called too."""
        called = {*map(short_key, call.called)} - {short_key(call.caller)}
        return [each.key for each in self._book.contacts.trusted() if short_key(each.key) in called]

    def tell_others(self, sent_as: str, call: Call, answer: Distress, cause: int) -> None:
        """Follows an acknowledgement that went to the caller as the message `sent_as`."""
        self.send(f"{sent_as} others", self.others(call), news.Answer(call.caller, answer), cause)

    def send(
        self,
        step_id: str,
        keys: Iterable[str],
        body: Distress | news.News,
        cause: int,
        by: str = "",
    ) -> None:
        """`by` is a contact whose words it quotes, so that deleting their mail erases the step."""
        channel: NodeChannel[Any, Any] = self.signals if isinstance(body, Distress) else self.news
        labels = Labels(frozenset([f"peer:{by}"] if by else []))
        channel.send(sorted(keys), body, cause, EMERGENCY_ACCOUNT, step_id, labels)

    def unconfirmed(self, answer: Signal) -> tuple[list[str], list[str]]:
        """For an answer of ours: to whom it is on its way, and who gave no receipt in time."""
        waiting, lost = [], []
        for sent in (answer.sent_as, f"{answer.sent_as} others") if answer.sent_as else ():
            waiting += [each.to for each in self._post.progress(sent)]
            given_up = self._named_in(sent, facts.Expired) | self._named_in(sent, facts.Cancelled)
            lost += sorted(given_up - self._named_in(sent, facts.Delivered))
        return waiting, lost

    def name(self, answer: Signal) -> str:
        """Of whoever gave it, and of whoever vouches for that."""
        label = self._book.contacts.label
        if answer.alias is None:
            return "you" if answer.by == self._own_key else label(answer.by)
        name = label(answer.by) if self._book.contacts.get(answer.by) else answer.alias
        return f"{name} (says {label(answer.caller)})"

    def hear_signal(self, distress: Distress | bytes, fact: facts.Received, event: Event) -> None:
        if isinstance(distress, bytes):
            # The sender already has our receipt, so staying silent would be a false comfort.
            self._inbox.add(Letter.received(fact, "emergency", _UNREADABLE), event.seq)
            return
        # On this channel a contact can speak only of their own call, or acknowledge one of ours.
        caller = self._own_key if distress.kind is DistressKind.ACKNOWLEDGE else fact.sender
        self._take(self._signal(fact, caller, distress), fact, event)

    def hear_news(self, told: news.News, fact: facts.Received, event: Event) -> None:
        match told:
            case news.Listing():
                self._take_listing(told, fact, event)
            case news.Answer(short, distress) if caller := self._whole_key(short):
                self._take(self._signal(fact, caller, distress), fact, event)
            case news.Hearsay(short, name, distress):
                by = self._whole_key(short) or short
                if by != self._own_key:
                    signal = replace(self._signal(fact, fact.sender, distress), by=by, alias=name)
                    self._take(signal, fact, event)

    def _signal(self, fact: facts.Received, caller: str, distress: Distress) -> Signal:
        clock = self._record.clock
        # The time of writing is cut to the minute, and clocks differ: no bundle outlives a day.
        delay_s = clock.wall() - fact.written_at - 60 if fact.written_at else 0.0
        return Signal(
            id=new_id(),
            at=clock.now(),
            caller=caller,
            incident=distress.incident,
            kind=distress.kind,
            by=fact.sender,
            sequence=fact.sequence,
            distress=distress,
            delay_s=delay_s if 0 < delay_s <= DAY_S else 0.0,
        )

    def _take_listing(self, listing: news.Listing, fact: facts.Received, event: Event) -> None:
        signal = Signal(
            id=new_id(),
            at=self._post.now,
            caller=fact.sender,
            incident=listing.incident,
            kind=CALLED,
            by=fact.sender,
            sequence=fact.sequence,
            called=listing.called,
            guest=listing.guest,
        )
        before = self._calls.numbered(fact.sender, listing.incident)
        self._take(signal, fact, event)
        if before and not before.called and not before.end:
            call = self._calls.get(before.id)
            for each in call.acknowledgements:
                if each.by == self._own_key and each.sent_as and each.distress:
                    self.tell_others(each.sent_as, call, each.distress, event.seq)

    def _take(self, signal: Signal, fact: facts.Received, event: Event) -> None:
        """Records even a signal that does not count yet: its call or listing may be on its way."""
        before = self._calls.numbered(signal.caller, signal.incident)
        after = self._calls.numbered(signal.caller, signal.incident, adding=signal)
        if words := self._news_in(signal, before, after):
            letter_id = self._inbox.add(Letter.received(fact, "emergency", words), event.seq)
            signal = replace(signal, id=letter_id)
        elif after:
            signal = replace(signal, id=after.id)  # So that it is erased with the call.
        is_heeded = after is not None and after.heeds(signal)
        self._calls.keep(signal, event.seq, is_news=bool(words) and is_heeded)

    def _news_in(self, signal: Signal, before: Call | None, after: Call | None) -> str:
        """What the owner has not yet been told."""
        if after is None:  # Another's call may yet arrive. One of ours was deleted or lost.
            is_to_us = signal.caller == self._own_key and signal.is_acknowledgement
            if signal.distress and is_to_us:
                return f"{in_words(signal.distress)} (this node holds no such call)"
            return ""
        if signal.kind == DistressKind.CALL:
            remarks = [f"made {format_duration(signal.delay_s)} ago"] * (signal.delay_s >= _LATE_S)
            remarks += ["already stood down"] * after.stood_down
            remarks += [f"acknowledged by {self.name(each)}" for each in after.acknowledgements]
            return in_words(after.distress) + "".join(f" ({each})" for each in remarks)
        assert before
        known = {(each.by, each.text) for each in before.acknowledgements}
        fresh = [each for each in after.acknowledgements if (each.by, each.text) not in known]
        fresh += [after.end] if after.end and not before.end else []
        return "\n".join(self._answer_in_words(each, after) for each in fresh)

    def _answer_in_words(self, answer: Signal, call: Call) -> str:
        assert answer.distress
        if self._own_key == call.caller or answer.by == call.caller:
            return in_words(answer.distress)
        whose = f"{self._book.contacts.label(call.caller)}'s call, by {self.name(answer)}"
        return f"{in_words(answer.distress)} ({whose})"

    def _follow_own_call(self, distress: Distress, caller: str, by: str, event: Event) -> None:
        call = self._calls.own_call(distress.incident) if caller == self._own_key else None
        if call is None:
            return
        if distress.kind is DistressKind.CALL:
            if call.called[1:] or call.guest:
                listed = [*call.called] if len(call.called) <= news.MAX_LISTED else []
                listing = news.Listing(distress.incident, listed, call.guest)
                self.send(f"{call.id} listing", call.called, listing, event.seq)
        elif by != self._own_key:
            self._pass_on(call, distress, by, event)
        if call.end:
            self.news.withdraw(f"{call.id} listing")

    def _pass_on(self, call: Call, answer: Distress, by: str, event: Event) -> None:
        name, others = self._book.contacts.label(by), {*call.called} - {by}
        if answer.kind is DistressKind.STAND_DOWN:
            note = shortened(
                f"by {name}: {answer.text}".removesuffix(": "), MAX_DISTRESS_TEXT_BYTES
            )
            self.send(f"{event.stream} on", others, replace(answer, text=note), event.seq, by)
        elif sum(each.by == by for each in call.acknowledgements) <= MAX_PASSED_ON:
            if by in (teammates := self._teammates()) and len(call.called) <= news.MAX_LISTED:
                others -= {*teammates}
            self.send(f"{event.stream} on", others, news.Hearsay(by, name, answer), event.seq, by)

    def end_if_cancelled(self, fact: facts.Cancelled, event: Event) -> None:
        call = self._calls.find(fact.message)
        if call and not (call.end or call.guest) and fact.reason == "cancelled":
            self._end(call, WITHDRAWN, event)

    def end_if_expired(self, fact: facts.Expired, event: Event) -> None:
        """A call that anyone is known to have goes on, however many others it never reached."""
        call = self._calls.find(fact.message)
        if call is None or call.guest or self._post.progress(call.id):
            return
        if not (call.answers or self._named_in(call.id, facts.Delivered)):
            self._end(call, EXPIRED, event)

    def _end(self, call: Call, why: str, event: Event) -> None:
        """All are told, since a copy may have arrived with no receipt to show for it."""
        incident, test = call.distress.incident, call.distress.test
        end = Distress(kind=DistressKind.STAND_DOWN, incident=incident, text=why, test=test)
        stream = call.id
        if why == EXPIRED:
            words = (
                "TEST ONLY. " * test
                + "Nobody is known to have got your call for help, and it has expired."
            )
            stream = self._inbox.add(Letter("emergency", words), event.seq, Labels())
        self.send(sent_as := f"{call.id} end", call.called, end, event.seq)
        self._calls.note(stream, end, self._own_key, event.seq, call.called, sent_as)

    def _whole_key(self, short: str) -> str | None:
        keys = [self._own_key, *(contact.key for contact in self._book.contacts)]
        return next((key for key in keys if short_key(key) == short), None)

    def _named_in(self, message: str, fact_type: type[facts.MailFact]) -> set[str]:
        events = self._record.stream(message)
        return {each.data["to"] for each in events if each.kind == event_kind(fact_type)}
