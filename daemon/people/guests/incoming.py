"""Takes each direct message: a plea first, then a command, and all else goes to the inbox."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from ....mesh import EMERGENCY_ACCOUNT, Recent
from ....providers.contract.actions import Labels
from ....providers.contract.errors import Refusal
from ....providers.contract.texts import MAX_TEXT_BYTES, StockRadio, TextHeard, TextKind
from ...kernel.authority import HOUR_S, Actor
from ...kernel.config import Answering
from ...kernel.record import Record
from ...kernel.words.names import fold_name
from ...kernel.words.texts import cut
from ...mail.inbox import Inbox, Letter
from .commands import Command, Commands, Handler, Question, Reply, Urgent, Visit
from .delivery import Delivery
from .phrasing import bare, find_command
from .plea_words import Plea, has_sign, is_calm, weigh
from .post import GuestPost
from .radios import MAX_RADIOS, Radios, principal_of
from .roster import GuestRoster, Standing, unverified
from .texts import Haste, Texts

# In any hour. Past these the hub falls silent, which is also what ends a loop with another bot.
COMMANDS_EACH = {True: 40, False: 12}
"""By whether the guest is enrolled."""
STRANGERS_COMMANDS = 120
CHATS_EACH = 60
STRANGERS_CHATS = 300
URGENT_EACH = 20
REMINDERS_EACH = 6

_ANSWER_WITHIN_S = 900.0
_BOT_MARK = "m@i"
"""How other Meshtastic bots begin a text that no bot should answer."""
_TYPED = (TextKind.TYPED, TextKind.ALERT)
_PLEA_WORDS = ("sos", "help")
_MORE = "\n(send more)"
_NOT_KEPT = "That was NOT kept or passed on: this hub's disk has failed. It still takes sos."
_UNREAD = "Left in the hub's inbox; nobody was alerted. If you need help, send: sos TEXT"
_BRIEF_BYTES = 15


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
    reminders: _Tally = field(default_factory=_Tally)
    warnings: _Tally = field(default_factory=_Tally)


class IncomingTexts:
    def __init__(
        self,
        record: Record,
        answering: Answering,
        commands: Commands,
        radios: Radios,
        roster: GuestRoster,
        texts: Texts,
        delivery: Delivery,
        post: GuestPost,
        inbox: Inbox,
    ) -> None:
        self._record = record
        self._answering = answering
        self._commands = commands
        self._radios = radios
        self._roster = roster
        self._texts = texts
        self._delivery = delivery
        self._post = post
        self._inbox = inbox
        self._talks: Recent[str, _Talk] = Recent(MAX_RADIOS)
        self._strangers = _Talk()
        commands.provide(lambda: [Command("more", self._more, listed=lambda visit: False)])

    def hear(self, heard: TextHeard) -> None:
        if not heard.text.strip():
            return
        if not heard.key:
            self._hear_unproved(heard)
            return
        visit = self._identify(heard)
        if self._roster.is_blocked(principal := visit.actor.principal):
            return
        self._delivery.greet(principal)
        talk = self._talk(principal)
        if _is_bot(heard.text, talk):
            self.file(visit)
            return
        is_typed = heard.kind in _TYPED
        command, rest = find_command(heard.text, self._commands) if is_typed else (None, "")
        is_answer = self._is_asked(talk)
        if command and not is_answer and (choice := command.plea_chosen(visit)):
            command, visit = replace(command, is_plea=True), replace(visit, text=choice)
        plea = self._weigh(visit, command, rest, is_answer)
        if plea and self._plead(visit, plea, command, rest, talk):
            return
        if self._record.is_in_memory and not (command and command.is_urgent):
            if is_typed and visit.is_enrolled and (command or not plea):
                self.reply(visit, _NOT_KEPT)  # Their app shows it as delivered.
        elif not (is_typed and self._obey(visit, command, rest, talk)) and not plea:
            self._take_chat(visit, talk)

    def overhear(self, heard: TextHeard) -> None:
        """A frightened person may write on whichever channel is open. It is never answered."""
        if heard.kind in _TYPED and weigh(heard.text) is Plea.CLEAR:
            marked = replace(heard, text=f"[on the channel {heard.channel}] {heard.text}")
            self._commands.plead(_unproved(marked))

    def file(self, visit: Visit, is_plea: bool = False) -> None:
        """Puts what a guest wrote into the owner's inbox: as ordinary chat, or with an alert."""
        principal = visit.actor.principal
        if not (is_plea or self._admits_chat(visit)):
            return
        title = self._roster.title(principal) if visit.radio.key else unverified(visit.name, "")
        event = self._record.append("chat", "chat.heard", principal)
        letter = Letter(
            "emergency" if is_plea else "chat",
            visit.whole,
            written_at=event.wall - visit.message.waited_s(self._record.clock.wall()),
            author=title,
            verified=visit.is_enrolled,
        )
        self._inbox.add(letter, event.seq, Labels(frozenset([principal])))

    def reply(self, visit: Visit, reply: Reply) -> None:
        """Also for an answer that comes later than its command."""
        principal = visit.actor.principal
        if reply is None or not visit.radio.key or self._roster.is_blocked(principal):
            return
        talk = self._talk(principal)
        if isinstance(reply, Question):
            talk.then, talk.asked_at = reply.then, self._record.clock.now()
        page, talk.rest = reply if isinstance(reply, str) else reply.text, ""
        if not isinstance(reply, Urgent):
            if len(page.encode()) > MAX_TEXT_BYTES:
                page, talk.rest = cut(page, MAX_TEXT_BYTES - len(_MORE))
                page += _MORE
            self._texts.send(visit.radio, page, principal)
        elif visit.is_enrolled:
            self._post.answer(principal, page)
        else:
            self._texts.send(visit.radio, page, EMERGENCY_ACCOUNT, haste=Haste.SPARE)
        talk.said.append(fold_name(page))

    def _plead(
        self, visit: Visit, plea: Plea, command: Command | None, rest: str, talk: _Talk
    ) -> bool:
        """Returns whether the text was nothing but a plea."""
        words = rest if command and command.word == "sos" else visit.text.strip()
        self.reply(visit, self._commands.plead(replace(visit, text=words), plea))
        if plea is Plea.CLEAR:
            talk.then = None
        if command and command.is_plea and not self._is_asked(talk):
            with suppress(Refusal):
                command.handle(replace(visit, text=rest))
            return True
        if plea is Plea.CLEAR:
            return True
        is_for_list = visit.whole.strip() == "HELP"  # Shouted, or typed with caps lock on.
        return bool(command and command.word in _PLEA_WORDS and not is_for_list)

    def _take_chat(self, visit: Visit, talk: _Talk) -> None:
        """It may be a plea in words that we lack, so its writer must not think that help comes."""
        self.file(visit)
        if visit.is_enrolled and self._is_served(visit) and visit.message.kind is TextKind.TYPED:
            # A text as short as `ok, thanks` is most likely an answer to the owner.
            is_sentence = len(visit.whole.encode()) > _BRIEF_BYTES
            most_an_hour = REMINDERS_EACH if has_sign(visit.whole) else int(is_sentence)
            if talk.reminders.admits(self._record.clock.now(), most_an_hour):
                self.reply(visit, _UNREAD)

    def _admits_chat(self, visit: Visit) -> bool:
        now = self._record.clock.now()
        return (
            not self._record.is_in_memory
            and self._talk(visit.actor.principal).chats.admits(now, CHATS_EACH)
            and (visit.is_enrolled or self._strangers.chats.admits(now, STRANGERS_CHATS))
        )

    def _hear_unproved(self, heard: TextHeard) -> None:
        """Anyone on the channel could have written it, and could read a reply."""
        if plea := weigh(heard.text):
            self._commands.plead(_unproved(heard), plea)
        else:
            self.file(_unproved(heard))

    def _weigh(self, visit: Visit, command: Command | None, rest: str, is_answer: bool) -> Plea:
        kind = visit.message.kind
        if command and command.is_plea and not (is_answer and rest):
            return Plea.DOUBTFUL if is_calm(visit.whole) else Plea.CLEAR
        if command and command.is_urgent and not command.arguments:
            return Plea.NONE  # It stands a call down.
        if command and command.word == "help" and (topic := self._topic(rest)):
            return Plea.DOUBTFUL if topic.is_urgent or topic.is_plea else Plea.NONE
        # What a caller writes next, such as where they have moved to, must alert the owner too.
        is_chat = kind is TextKind.TYPED and not (command or is_answer)
        follows_call = is_chat and self._commands.has_call(visit.actor.principal)
        least = Plea.DOUBTFUL if kind is TextKind.ALERT or follows_call else Plea.NONE
        plea = max(weigh(visit.whole), least)
        # Words in a letter or on a waypoint may be about someone else, or about nobody.
        is_for_others = command and command.listed(visit) and command.word not in _PLEA_WORDS
        return min(plea, Plea.DOUBTFUL) if is_for_others or kind not in _TYPED else plea

    def _topic(self, typed: str) -> Command | None:
        command, rest = find_command(typed, self._commands)
        return None if rest else command

    def _identify(self, heard: TextHeard) -> Visit:
        radio, principal = self._radios.prove(heard), principal_of(heard.key)
        guest = self._roster.get(principal)
        if guest and guest.radio != radio and guest.standing is Standing.ENROLLED:
            self._roster.change(replace(guest, radio=radio))  # Firmware 2.8 renumbers a radio.
        name, is_enrolled = self._roster.label(principal), self._roster.is_enrolled(principal)
        return Visit(Actor(principal), radio, name, is_enrolled, heard.text, heard)

    def _is_asked(self, talk: _Talk) -> bool:
        return bool(talk.then) and self._record.clock.now() < talk.asked_at + _ANSWER_WITHIN_S

    def _obey(self, visit: Visit, command: Command | None, rest: str, talk: _Talk) -> bool:
        """Returns whether the text was a command, or the answer to a question."""
        if not (self._is_served(visit) or (command and command.is_urgent)):
            return False
        is_for_more = command is not None and command.word == "more"
        if talk.then and self._is_asked(talk) and not is_for_more:
            then, talk.then = talk.then, None
            if command and _leaves_dialogue(command, visit):
                command = replace(command, handle=partial(_after_leaving, command.handle))
            else:
                handle = (lambda _: "Cancelled.") if bare(visit.text) == "cancel" else then
                command, rest = Command("", handle), visit.text.strip()
        if command:
            self._serve(command, replace(visit, text=rest), talk)
        return command is not None

    def _is_served(self, visit: Visit) -> bool:
        return self._answering == "anyone" or (self._answering == "enrolled" and visit.is_enrolled)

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
            self.file(visit)
        may_warn = not is_admitted and talk.warnings.admits(now, 1)
        if may_warn:
            self.reply(visit, "Too many requests: that one was not done. Try again in an hour.")

    def _more(self, visit: Visit) -> Reply:
        return self._talk(visit.actor.principal).rest or "Nothing more. Send help for the commands."

    def _talk(self, principal: str) -> _Talk:
        self._talks.put(principal, talk := self._talks.get(principal) or _Talk())
        return talk


def _unproved(heard: TextHeard) -> Visit:
    radio = StockRadio(heard.number)
    return Visit(Actor(f"radio:{radio.id}"), radio, radio.id, False, heard.text, heard)


def _leaves_dialogue(command: Command, visit: Visit) -> bool:
    """The hub's own commands do. An app's keyword, such as `ok` or `3`, may be the answer."""
    return command.is_urgent or command.word in ("help", "inbox old") or command.listed(visit)


def _after_leaving(handle: Handler, visit: Visit) -> Reply:
    reply = handle(visit)
    return f"{reply}\n(The form was not sent.)" if isinstance(reply, str) else reply


def _is_bot(text: str, talk: _Talk) -> bool:
    """By its mark, or because it says our own words back to us, unless in mail or in a plea."""
    folded = fold_name(text)
    own = folded
    for said in (said for said in talk.said if len(said) > 20):
        own = own.replace(said, " ")
    is_echo = own != folded and not folded.startswith("mail ") and not weigh(own)
    return folded.startswith(_BOT_MARK) or is_echo
