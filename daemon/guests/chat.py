"""The radio's channels, since the daemon holds the only client connection that could show them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import cbor2

from ...mesh import Recent
from ...providers.contract.actions import Arguments, Binding, LocalAction, Outcome, Permit, State
from ...providers.contract.errors import Refusal
from ...providers.contract.texts import MAX_TEXT_BYTES, StockRadio, TextHeard
from ..authority import OWNER
from ..executor import Steps
from ..record import Record
from ..words.names import fold_name
from ..words.texts import check_text
from .radios import Radios
from .texts import MAX_QUEUED, Fate, Texts

MAX_LINES = 500
_TOPIC = "channel chat"


def find_channel(typed: str, names: Sequence[str]) -> str:
    alike = [name for name in names if fold_name(name) == fold_name(typed)]
    if not alike:
        raise Refusal("unknown_name", f"the radio has no channel {typed!r}; use {', '.join(names)}")
    return typed if typed in alike else alike[0]


class ChatLog:
    """Hints, not events: a busy public channel must not wear out the card or fill the record."""

    def __init__(self, record: Record, radios: Radios) -> None:
        self._record = record
        self._radios = radios
        self._lines = Recent(MAX_LINES, sorted(record.hints.saved(_TOPIC).items()))

    def hear(self, heard: TextHeard) -> None:
        radio_id = StockRadio(heard.number).id
        claims = [radio.name for radio in self._radios if radio.number == heard.number]
        if heard.channel is not None and heard.text.strip():
            self.add(
                heard.channel, f"{claims[0]} {radio_id}".strip() if claims else radio_id, heard.text
            )

    def add(self, channel: str, author: str, text: str) -> None:
        key = (int.from_bytes(next(reversed(self._lines.entries), b"")) + 1).to_bytes(8)
        line = cbor2.dumps([channel, author, text, self._record.clock.now()])
        self._record.hints.set(_TOPIC, key, line)
        if oldest := self._lines.put(key, line):
            self._record.hints.set(_TOPIC, oldest[0], None)

    def lines(self, channel: str | None = None) -> list[dict[str, Any]]:
        now = self._record.clock.now()
        return [
            {"channel": name, "from": author, "text": text, "age_s": max(0.0, now - at)}
            for name, author, text, at in map(cbor2.loads, self._lines.entries.values())
            if channel is None or fold_name(name) == fold_name(channel)
        ]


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
