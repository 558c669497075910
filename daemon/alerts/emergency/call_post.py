"""Hears calls and their answers, and keeps all who were called in step.

A caller lists whom they called. Each of those then sends their own answer to all the others, so it
needs no caller in reach, and nobody has to be believed about what another said. The caller passes
an acknowledgement on only to those who may not know its author, and that shows as hearsay.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from ....mesh import EMERGENCY_ACCOUNT, Content, Distress, DistressKind, Outgoing, facts
from ....mesh.distress import MAX_DISTRESS_TEXT_BYTES
from ....providers.contract.actions import Labels
from ....providers.contract.errors import Refusal
from ...kernel.authority import DAY_S
from ...kernel.record import Event, Record
from ...kernel.words.durations import format_duration
from ...kernel.words.ids import new_id
from ...kernel.words.texts import shortened
from ...mail.address_book import AddressBook
from ...mail.inbox import Inbox, Letter
from ...mail.post import Post
from ...mail.stored_facts import event_kind
from . import news
from .calls import EXPIRED, WITHDRAWN, Call, Calls, in_words
from .signals import CALLED, Signal, short_key

MAX_PASSED_ON = 3
"""Of one contact's acknowledgements of one call, since each costs the caller airtime."""
_LATE_S = 300.0
_UNREADABLE = "An emergency message that this node cannot read. Ask the sender."


class CallPost:
    def __init__(
        self,
        record: Record,
        calls: Calls,
        book: AddressBook,
        post: Post,
        inbox: Inbox,
        teammates: Callable[[], Sequence[str]],
    ) -> None:
        self._record = record
        self._calls = calls
        self._book = book
        self._post = post
        self._inbox = inbox
        self._teammates = teammates
        self._own_key = calls.own_key
        calls.on_signal.append(self._follow_own_call)
        post.receive(Content.DISTRESS, self._hear_distress)
        post.receive(Content.APP, self._hear_news, news.PREFIX)
        post.subscribe(facts.Cancelled, self._withdraw)
        post.subscribe(facts.Expired, self._expire)

    def others(self, call: Call) -> list[str]:
        """The keys of the contacts who were called too."""
        called = {*map(short_key, call.called)} - {short_key(call.caller)}
        return [each.key for each in self._book.contacts.trusted() if short_key(each.key) in called]

    def tell_others(self, parcel: str, call: Call, answer: Distress) -> None:
        """Beside an acknowledgement that went to the caller as that parcel."""
        self._send(f"{parcel} others", self.others(call), news.Answer(call.caller, answer))

    def unconfirmed(self, answer: Signal) -> tuple[list[str], list[str]]:
        """For an answer of ours: to whom it is on its way, and who gave no receipt in time."""
        waiting, lost = [], []
        for parcel in (answer.parcel, f"{answer.parcel} others") if answer.parcel else ():
            waiting += [each.to for each in self._post.progress(parcel)]
            given_up = self._named_in(parcel, facts.Expired) | self._named_in(
                parcel, facts.Cancelled
            )
            lost += sorted(given_up - self._named_in(parcel, facts.Delivered))
        return waiting, lost

    def name(self, answer: Signal) -> str:
        """Of whoever gave it, and of whoever vouches for that."""
        label = self._book.contacts.label
        if answer.alias is None:
            return "you" if answer.by == self._own_key else label(answer.by)
        name = label(answer.by) if self._book.contacts.get(answer.by) else answer.alias
        return f"{name} (says {label(answer.caller)})"

    def _hear_distress(self, fact: facts.Received, event: Event) -> None:
        try:
            distress = Distress.parse(fact.data)
        except ValueError:
            # The sender already has our receipt, so staying silent would be a false comfort.
            self._inbox.add(Letter.received(fact, "emergency", _UNREADABLE), event.seq)
            return
        # Here each can speak only of their own calls, or acknowledge one of ours.
        caller = self._own_key if distress.kind is DistressKind.ACKNOWLEDGE else fact.sender
        self._take(self._signal(fact, caller, distress), fact, event)

    def _hear_news(self, fact: facts.Received, event: Event) -> None:
        try:
            told = news.parse(fact.data)
        except ValueError:
            return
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
                if each.by == self._own_key and each.parcel and each.distress:
                    self.tell_others(each.parcel, call, each.distress)

    def _take(self, signal: Signal, fact: facts.Received, event: Event) -> None:
        """Keeps it in any case, since what makes it count may be yet to come."""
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
                self._send(f"{call.id} listing", call.called, listing)
        elif by != self._own_key:
            self._pass_on(call, distress, by, event)
        if call.end:
            self._post.cancel(f"{call.id} listing")

    def _pass_on(self, call: Call, answer: Distress, by: str, event: Event) -> None:
        name, others = self._book.contacts.label(by), {*call.called} - {by}
        if answer.kind is DistressKind.STAND_DOWN:
            note = shortened(
                f"by {name}: {answer.text}".removesuffix(": "), MAX_DISTRESS_TEXT_BYTES
            )
            self._send(f"{event.stream} on", others, replace(answer, text=note))
        elif sum(each.by == by for each in call.acknowledgements) <= MAX_PASSED_ON:
            if by in (teammates := self._teammates()) and len(call.called) <= news.MAX_LISTED:
                others -= {*teammates}
            self._send(f"{event.stream} on", others, news.Hearsay(by, name, answer))

    def _withdraw(self, fact: facts.Cancelled, event: Event) -> None:
        call = self._calls.find(fact.message)
        if call and not (call.end or call.guest) and fact.reason == "cancelled":
            self._end(call, WITHDRAWN, event)

    def _expire(self, fact: facts.Expired, event: Event) -> None:
        """A call that anyone is known to have goes on, however many others it never reached."""
        call = self._calls.find(fact.message)
        if call is None or call.guest or self._post.progress(call.id):
            return
        if not (call.answers or self._named_in(call.id, facts.Delivered)):
            self._end(call, EXPIRED, event)

    def _end(self, call: Call, why: str, event: Event) -> None:
        """All are told, since a copy may have arrived with no receipt to show for it."""
        own, incident, test = self._own_key, call.distress.incident, call.distress.test
        end = Distress(kind=DistressKind.STAND_DOWN, incident=incident, text=why, test=test)
        stream = call.id
        if why == EXPIRED:
            words = (
                "TEST ONLY. " * test
                + "Nobody is known to have got your call for help, and it has expired."
            )
            stream = self._inbox.add(Letter("emergency", words), event.seq, Labels())
        self._send(parcel := f"{call.id} end", call.called, end)
        self._calls.note(stream, end, own, own, event.seq, call.called, parcel=parcel)

    def _send(self, parcel: str, keys: Iterable[str], body: Distress | news.News) -> None:
        """On the emergency account, but not as urgent: a node's share of that is for its calls."""
        with suppress(Refusal):  # None of them may be a contact any more.
            to = self._book.addressee("those called", sorted(keys))
            self._post.send(
                Outgoing(
                    id=parcel,
                    to=to.keys,
                    payer=EMERGENCY_ACCOUNT,
                    content=news.content_of(body),
                    data=bytes(body),
                    policies=to.policies,
                )
            )

    def _whole_key(self, short: str) -> str | None:
        keys = [self._own_key, *(contact.key for contact in self._book.contacts)]
        return next((key for key in keys if short_key(key) == short), None)

    def _named_in(self, parcel: str, fact_type: type[facts.MailFact]) -> set[str]:
        events = self._record.stream(parcel)
        return {each.data["to"] for each in events if each.kind == event_kind(fact_type)}
