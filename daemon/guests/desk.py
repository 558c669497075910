"""Takes each direct message: a command gets one page in reply, and all else goes to the inbox."""

from collections import deque
from dataclasses import dataclass, field, replace

from ...mesh import EMERGENCY_ACCOUNT, Recent
from ...providers.contract.actions import Labels
from ...providers.contract.errors import Refusal
from ...providers.contract.texts import MAX_TEXT_BYTES, StockRadio, TextHeard, TextKind
from ..authority import HOUR_S, Actor
from ..config import Answering
from ..mail.inbox import Inbox, Letter
from ..record import Record
from ..words.names import fold_name
from ..words.texts import cut
from .chat import waited_s
from .commands import Command, Commands, Handler, Question, Reply, Urgent, Visit
from .handover import Handover
from .phrasing import bare, find_command
from .radios import MAX_RADIOS, Radios, principal_of
from .roster import GuestRoster, Standing, unverified
from .texts import Texts

# In any hour. Past these the hub falls silent, which is also what ends a loop with another bot.
COMMANDS_EACH = {True: 40, False: 12}
"""By whether the guest is enrolled."""
STRANGERS_COMMANDS = 120
CHATS_EACH = 60
STRANGERS_CHATS = 300
URGENT_EACH = 20

_ANSWER_WITHIN_S = 900.0
_BOT_MARK = "m@i"
"""How other Meshtastic bots begin a text that no bot should answer."""
_MORE = "\n(send more)"


class _Tally:
    def __init__(self) -> None:
        self._times: deque[float] = deque()

    def admits(self, now: float, limit: int) -> bool:
        while self._times and self._times[0] <= now - HOUR_S:
            self._times.popleft()
        if is_admitted := len(self._times) < limit:
            self._times.append(now)
        return is_admitted


@dataclass(slots=True)
class _Talk:
    """With one guest. A restart forgets it."""

    rest: str = ""
    then: Handler | None = None
    asked_at: float = 0.0
    said: deque[str] = field(default_factory=lambda: deque(maxlen=4))
    commands: _Tally = field(default_factory=_Tally)
    urgent: _Tally = field(default_factory=_Tally)
    chats: _Tally = field(default_factory=_Tally)
    warnings: _Tally = field(default_factory=_Tally)


class Desk:
    def __init__(
        self,
        record: Record,
        answering: Answering,
        commands: Commands,
        radios: Radios,
        roster: GuestRoster,
        texts: Texts,
        handover: Handover,
        inbox: Inbox,
    ) -> None:
        self._record = record
        self._answering = answering
        self._commands = commands
        self._radios = radios
        self._roster = roster
        self._texts = texts
        self._handover = handover
        self._inbox = inbox
        self._talks: Recent[str, _Talk] = Recent(MAX_RADIOS)
        self._strangers = _Talk()
        commands.provide(lambda: [Command("more", self._more, listed=lambda visit: False)])

    def hear(self, heard: TextHeard) -> None:
        if not heard.text.strip():
            return
        if not heard.key:  # Anyone on the channel could have written it, and could read a reply.
            radio_id = StockRadio(heard.number).id
            if self._strangers.chats.admits(self._record.clock.now(), STRANGERS_CHATS):
                letter = Letter("chat", heard.text, author=unverified(radio_id, ""), verified=False)
                self._file(f"radio:{radio_id}", letter, waited_s(heard, self._record.clock))
            return
        visit = self._identify(heard)
        principal = visit.actor.principal
        if self._roster.is_blocked(principal):
            return
        self._handover.greet(principal)
        talk = self._talk(principal)
        is_typed = heard.kind in (TextKind.TYPED, TextKind.ALERT)
        is_answered = is_typed and not _is_bot(heard.text, talk) and self._is_answered(visit)
        if is_answered and (found := self._interpret(visit, talk)):
            self._serve(*found, talk)
        else:
            rings = heard.kind is TextKind.ALERT and visit.is_enrolled
            self.file(visit, rings and talk.urgent.admits(self._record.clock.now(), URGENT_EACH))

    def file(self, visit: Visit, is_urgent: bool = False) -> None:
        """Puts what a guest wrote into the owner's inbox: as ordinary chat, or with an alert."""
        now, principal = self._record.clock.now(), visit.actor.principal
        if is_urgent or (
            self._talk(principal).chats.admits(now, CHATS_EACH)
            and (visit.is_enrolled or self._strangers.chats.admits(now, STRANGERS_CHATS))
        ):
            title, kind = self._roster.title(principal), "emergency" if is_urgent else "chat"
            letter = Letter(kind, visit.text, author=title, verified=visit.is_enrolled)
            self._file(principal, letter, visit.age_s)

    def reply(self, visit: Visit, reply: Reply) -> None:
        """Also for an answer that comes later than its command."""
        principal = visit.actor.principal
        if reply is None or self._roster.is_blocked(principal):
            return
        talk = self._talk(principal)
        if isinstance(reply, Question):
            talk.then, talk.asked_at = reply.then, self._record.clock.now()
        page, talk.rest = reply if isinstance(reply, str) else reply.text, ""
        if isinstance(reply, Urgent):
            self._texts.send(visit.radio, page, EMERGENCY_ACCOUNT)
        else:
            if len(page.encode()) > MAX_TEXT_BYTES:
                page, talk.rest = cut(page, MAX_TEXT_BYTES - len(_MORE))
                page += _MORE
            self._texts.send(visit.radio, page, principal)
        talk.said.append(fold_name(page))

    def _identify(self, heard: TextHeard) -> Visit:
        radio, principal = self._radios.prove(heard), principal_of(heard.key)
        guest = self._roster.get(principal)
        if guest and guest.radio != radio and guest.standing is Standing.ENROLLED:
            self._roster.change(replace(guest, radio=radio))  # Firmware 2.8 renumbers a radio.
        name, is_enrolled = self._roster.label(principal), self._roster.is_enrolled(principal)
        age_s = waited_s(heard, self._record.clock)
        return Visit(Actor(principal), radio, name, is_enrolled, heard.text, heard.text, age_s)

    def _is_answered(self, visit: Visit) -> bool:
        return self._answering == "anyone" or (self._answering == "enrolled" and visit.is_enrolled)

    def _interpret(self, visit: Visit, talk: _Talk) -> tuple[Command, Visit] | None:
        command, rest = find_command(visit.text, self._commands)
        whole = bare(visit.text)
        is_asked = self._record.clock.now() < talk.asked_at + _ANSWER_WITHIN_S
        if talk.then and is_asked and not (command and (command.is_urgent or whole == "more")):
            then, talk.then = talk.then, None
            handle = (lambda _: "Cancelled.") if whole == "cancel" else then
            return Command("", handle), replace(visit, text=visit.text.strip())
        return (command, replace(visit, text=rest)) if command else None

    def _serve(self, command: Command, visit: Visit, talk: _Talk) -> None:
        now = self._record.clock.now()
        if command.is_urgent and visit.is_enrolled:
            is_admitted = talk.urgent.admits(now, URGENT_EACH)
        else:
            is_admitted = talk.commands.admits(now, COMMANDS_EACH[visit.is_enrolled])
        is_heard = visit.is_enrolled or (
            is_admitted and self._strangers.commands.admits(now, STRANGERS_COMMANDS)
        )
        if is_admitted and is_heard:
            try:
                self.reply(visit, command.handle(visit))
            except Refusal as refusal:
                self.reply(visit, str(refusal))
            return
        if command.is_urgent:
            self.file(replace(visit, text=visit.whole))
        may_warn = not is_admitted and talk.warnings.admits(now, 1)
        if may_warn:
            self.reply(visit, "Too many requests: that one was not done. Try again in an hour.")

    def _more(self, visit: Visit) -> Reply:
        return self._talk(visit.actor.principal).rest or "Nothing more. Send help for the commands."

    def _talk(self, principal: str) -> _Talk:
        self._talks.put(principal, talk := self._talks.get(principal) or _Talk())
        return talk

    def _file(self, principal: str, letter: Letter, age_s: float) -> None:
        event = self._record.append("chat", "chat.heard", principal)
        letter = replace(letter, written_at=event.wall - age_s)
        self._inbox.add(letter, event.seq, Labels(frozenset([principal])))


def _is_bot(text: str, talk: _Talk) -> bool:
    """By its mark, or because it says our own words back to us, unless to pass them on."""
    folded = fold_name(text)
    is_echo = any(said in folded for said in talk.said if len(said) > 20)
    return folded.startswith(_BOT_MARK) or (is_echo and not folded.startswith(("mail ", "sos")))
