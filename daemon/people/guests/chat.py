"""The radio's channels, since the daemon holds the only client connection that could show them."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import cbor2

from ....providers.contract.actions import Arguments, Binding, LocalAction, Outcome, Permit, State
from ....providers.contract.errors import Refusal
from ....providers.contract.texts import MAX_TEXT_BYTES, StockRadio, TextHeard, TextKind
from ...kernel.authority import OWNER
from ...kernel.executor import Steps
from ...kernel.record import Record
from ...kernel.words.names import ambiguous, closest, fold_name
from ...kernel.words.texts import check_text, shortened
from .radios import Radios
from .texts import MAX_QUEUED, Fate, Texts

MAX_LINES = 500
"""For each channel."""
_CHANNELS = 8
_QUOTED_BYTES = 30
_TOPIC = "channel chat"


def find_channel(typed: str, names: Sequence[str]) -> str:
    alike = closest(typed, names, lambda name: [name])
    if not alike:
        raise Refusal("unknown_name", f"the radio has no channel {typed!r}; use {', '.join(names)}")
    if alike[1:] and typed not in alike:
        raise ambiguous(typed, alike)
    return typed if typed in alike else alike[0]


class _Line(NamedTuple):
    channel: str
    author: str
    text: str
    at: float
    id: int = 0
    subject: str = ""


class ChatLog:
    """Hints, not events: a busy public channel must not wear out the card or fill the record."""

    def __init__(self, record: Record, radios: Radios) -> None:
        self._record = record
        self._radios = radios
        saved = sorted(record.hints.saved(_TOPIC).items())
        self._lines = {key: _Line(*cbor2.loads(line)) for key, line in saved}

    def hear(self, heard: TextHeard) -> None:
        if heard.channel is None or not heard.text.strip():
            return
        name, clock = self._radios.claimed_name(heard.number), self._record.clock
        line = _Line(
            channel=heard.channel,
            author=f"{name} {StockRadio(heard.number).id}".strip(),
            text="[alert] " * (heard.kind is TextKind.ALERT) + heard.text + self._quote(heard),
            at=clock.now() - heard.waited_s(clock.wall()),
            id=heard.id,
            subject=heard.subject and f"{heard.number} {heard.subject}",
        )
        self._keep(line)

    def add(self, channel: str, author: str, text: str) -> None:
        self._keep(_Line(channel, author, text, self._record.clock.now()))

    def lines(self, channel: str | None = None) -> list[dict[str, Any]]:
        now = self._record.clock.now()
        return [
            {"channel": name, "from": author, "text": text, "age_s": max(0.0, now - at)}
            for name, author, text, at, *_ in self._lines.values()
            if channel is None or fold_name(name) == fold_name(channel)
        ]

    def _quote(self, heard: TextHeard) -> str:
        """A reaction or a reply means little without the text that it answers."""
        for line in self._lines.values() if heard.answers else ():
            if (line.channel, line.id) == (heard.channel, heard.answers):
                return f' (to "{shortened(line.text, _QUOTED_BYTES)}")'
        return ""

    def _keep(self, line: _Line) -> None:
        """Each channel has room of its own, so that a busy one pushes out no other's lines."""
        hints, key = self._record.hints, int.from_bytes(next(reversed(self._lines), b"")) + 1
        alike = {key: each for key, each in self._lines.items() if each.channel == line.channel}
        outdated = [k for k, each in alike.items() if line.subject and each.subject == line.subject]
        if not outdated and len(alike) >= MAX_LINES:
            outdated = [next(iter(alike))]
        elif not outdated and len(self._lines) >= _CHANNELS * MAX_LINES:
            outdated = [next(iter(self._lines))]
        for each in outdated:
            del self._lines[each]
            hints.set(_TOPIC, each, None)
        self._lines[key.to_bytes(8)] = line
        hints.set(_TOPIC, key.to_bytes(8), cbor2.dumps(line))
        hints.has_precious |= not line.subject


class Posting(Arguments):
    channel: str
    text: str


class PostToChannel(LocalAction[Posting]):
    name = "chat.post"
    summary = "Post a text on one of the radio's channels, for all who have it to read"
    provider = "channel"
    in_person = True
    arguments = Posting

    def __init__(self, steps: Steps, texts: Texts, log: ChatLog) -> None:
        self._steps = steps
        self._texts = texts
        self._log = log
        latest = steps.started(self.provider, MAX_QUEUED)
        self._cut_off = [step for step in latest if step.state is State.PENDING]
        """Posts that were queued when the node stopped. The first turn fails them."""

    def bind(self, args: Posting) -> Binding[Posting]:
        check_text(args.text, MAX_TEXT_BYTES)
        if not (names := self._texts.channels()):
            raise Refusal("route_unavailable", "no radio is up; see `waypost status`")
        name = find_channel(args.channel, names)
        reason = "only the owner speaks on a channel"
        return Binding(Posting(channel=name, text=args.text), [f"channel:{name}"], reason)

    def describe(self, args: Posting) -> str:
        return f'Post on the channel {args.channel}: "{args.text}"'

    def perform(self, permit: Permit, args: Posting) -> Outcome:
        done = partial(self._finish, permit, args)
        if not self._texts.send(args.channel, args.text, OWNER.principal, done):
            raise Refusal("quota", "too many texts wait for the radio; try again later")
        return Outcome(State.PENDING, "waiting for its turn on the air")

    def advance(self) -> None:
        while self._cut_off:
            step = self._cut_off.pop()
            unknown = Outcome(State.FAILED, "the node stopped before it saw the radio take it")
            self._steps.report(step.id, unknown, [step.last_event])

    def _finish(self, permit: Permit, args: Posting, fate: Fate) -> None:
        outcome = Outcome(State.FAILED, fate.reason)
        if fate.aired:
            self._log.add(args.channel, "you", args.text)
            outcome = Outcome(State.PROVIDER_ACCEPTED, f"the radio took it; {fate.reason}")
        self._steps.report(permit.step_id, outcome, [permit.event])
