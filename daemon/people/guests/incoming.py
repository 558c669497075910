"""Takes each direct message: a plea first, then a command, and all else goes to the inbox."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from ....mesh import EMERGENCY_ACCOUNT, Recent
from ....providers.contract.actions import Labels
from ....providers.contract.errors import Refusal
from ....providers.contract.texts import MAX_TEXT_BYTES, StockRadio, TextHeard, TextKind
from ...core import Core
from ...kernel.authority import HOUR_S, Actor, Limit
from ...kernel.words.names import fold_name
from ...kernel.words.texts import cut
from ...mail.airtime import STRANGERS_ACCOUNT
from ...mail.inbox import Letter
from ...mail.service import Mail
from .commands import Command, Handler, PleaHandler, Question, Reply, Urgent, Visit
from .guests import Guests
from .phrasing import bare, find_command
from .plea_words import Plea, has_sign, is_calm, weigh
from .radios import MAX_RADIOS, principal_of
from .roster import Standing, unverified
from .texts import Haste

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
_MORE = "\n(send more)"
_NOT_KEPT = "That was NOT kept or passed on: this hub's disk has failed. It still takes sos."
_UNREAD = "Left in the hub's inbox; nobody was alerted. If you need help, send: sos TEXT"
_BRIEF_BYTES = 15


@dataclass(slots=True)
class _Talk:
    """Where the conversation with one guest stands. A restart forgets it."""

    rest: str = ""
    """Of the last reply, for `more`."""
    then: Handler | None = None
    """Takes the answer to the open question."""
    asked_at: float = 0.0
    said: deque[str] = field(default_factory=lambda: deque(maxlen=4))


class IncomingTexts:
    pleas: PleaHandler
    """Set by `Alerting`, which starts later."""

    def __init__(self, core: Core, guests: Guests) -> None:
        self._record, self._ledger, self._inbox = core.record, core.ledger, core[Mail].inbox
        self._answering = core.config.answer_guests
        self._guests, self._roster = guests, guests.roster
        self._talks: Recent[str, _Talk] = Recent(MAX_RADIOS)

    def hear(self, heard: TextHeard) -> None:
        if not heard.text.strip():
            return
        if not heard.key:
            self._hear_unproved(heard)
            return
        visit = self._identify(heard)
        if self._roster.is_blocked(principal := visit.actor.principal):
            return
        self._guests.delivery.greet(principal)
        talk = self._talk(principal)
        if _is_bot(heard.text, talk):
            self.file(visit)
            return
        is_typed = heard.kind in _TYPED
        command, rest = find_command(heard.text, self._guests.commands) if is_typed else (None, "")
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
            self._take_chat(visit)

    def overhear(self, heard: TextHeard) -> None:
        """A frightened person may write on whichever channel is open. It is never answered."""
        if heard.kind in _TYPED and weigh(heard.text) is Plea.CLEAR:
            marked = replace(heard, text=f"[on the channel {heard.channel}] {heard.text}")
            self.pleas.hear(_unproved(marked))

    def file(self, visit: Visit, is_plea: bool = False) -> None:
        """Puts what a guest wrote into the owner's inbox: as ordinary chat, or with an alert."""
        principal = visit.actor.principal
        if not is_plea and (
            self._record.is_in_memory or not self._admit(visit, "chat", CHATS_EACH, STRANGERS_CHATS)
        ):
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
        """Sends the first page. It may also be called later, for an answer that takes time."""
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
            self._guests.texts.send(visit.radio, page, principal)
        elif visit.is_enrolled:
            self._guests.post.answer(principal, page)
        else:
            self._guests.texts.send(visit.radio, page, EMERGENCY_ACCOUNT, haste=Haste.SPARE)
        talk.said.append(fold_name(page))

    def more(self, visit: Visit) -> Reply:
        return self._talk(visit.actor.principal).rest or "Nothing more. Send help for the commands."

    def _plead(
        self, visit: Visit, plea: Plea, command: Command | None, rest: str, talk: _Talk
    ) -> bool:
        """Returns whether the text was nothing but a plea."""
        words = rest if command and command.word == "sos" else visit.text.strip()
        self.reply(visit, self.pleas.hear(replace(visit, text=words), plea))
        if plea is Plea.CLEAR:
            talk.then = None
        if command and command.is_plea and not self._is_asked(talk):
            with suppress(Refusal):
                command.handle(replace(visit, text=rest))
            return True
        return plea is Plea.CLEAR or bool(command and not command.follows_plea(visit))

    def _take_chat(self, visit: Visit) -> None:
        """It may be a plea in words that we lack, so its writer must not think that help comes."""
        self.file(visit)
        if visit.is_enrolled and self._is_served(visit) and visit.message.kind is TextKind.TYPED:
            # A text as short as `ok, thanks` is most likely an answer to the owner.
            is_sentence = len(visit.whole.encode()) > _BRIEF_BYTES
            most_an_hour = REMINDERS_EACH if has_sign(visit.whole) else int(is_sentence)
            if self._admit(visit, "reminders", most_an_hour):
                self.reply(visit, _UNREAD)

    def _admit(self, visit: Visit, resource: str, each: int, strangers: int | None = None) -> bool:
        """Counts it in the ledger, if it fits the guest's hourly limit and the strangers' one."""
        bounds = [(visit.actor.principal, Limit(each, HOUR_S))]
        if strangers and not visit.is_enrolled:
            bounds.append((STRANGERS_ACCOUNT, Limit(strangers, HOUR_S)))
        return self._ledger.admit(visit.actor.principal, resource, *bounds)

    def _hear_unproved(self, heard: TextHeard) -> None:
        """Anyone on the channel could have written it, and could read a reply."""
        if plea := weigh(heard.text):
            self.pleas.hear(_unproved(heard), plea)
        else:
            self.file(_unproved(heard))

    def _weigh(self, visit: Visit, command: Command | None, rest: str, is_answer: bool) -> Plea:
        kind = visit.message.kind
        if command and command.is_plea and not (is_answer and rest):
            return Plea.DOUBTFUL if is_calm(visit.whole) else Plea.CLEAR
        if command and command.is_urgent and not command.arguments:
            return Plea.NONE  # It stands a call down.
        if command and (weight := command.weigh(rest)) is not None:
            return weight
        # What a caller writes next, such as where they have moved to, must alert the owner too.
        is_chat = kind is TextKind.TYPED and not (command or is_answer)
        follows_call = is_chat and self.pleas.has_call(visit.actor.principal)
        least = Plea.DOUBTFUL if kind is TextKind.ALERT or follows_call else Plea.NONE
        plea = max(weigh(visit.whole), least)
        # Words in a letter or on a waypoint may be about someone else, or about nobody.
        is_for_others = command and command.listed(visit) and not command.is_urgent
        return min(plea, Plea.DOUBTFUL) if is_for_others or kind not in _TYPED else plea

    def _identify(self, heard: TextHeard) -> Visit:
        radio, principal = self._guests.radios.prove(heard), principal_of(heard.key)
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
            self._serve(command, replace(visit, text=rest))
        return command is not None

    def _is_served(self, visit: Visit) -> bool:
        return self._answering == "anyone" or (self._answering == "enrolled" and visit.is_enrolled)

    def _serve(self, command: Command, visit: Visit) -> None:
        resource, most = "commands", COMMANDS_EACH[visit.is_enrolled]
        if command.is_urgent and visit.is_enrolled:
            resource, most = "urgent commands", URGENT_EACH
        if self._admit(visit, resource, most, STRANGERS_COMMANDS):
            try:
                self.reply(visit, command.handle(visit))
            except Refusal as refusal:
                self.reply(visit, str(refusal))
            return
        if command.is_urgent:
            self.file(visit)
        # Only one who used up their own share is warned, or a crowd would each earn a reply.
        own = self._ledger.balance(resource, visit.actor.principal, Limit(most, HOUR_S))
        if own.left < 1 and self._admit(visit, "warnings", 1):
            self.reply(visit, "Too many requests: that one was not done. Try again in an hour.")

    def _talk(self, principal: str) -> _Talk:
        self._talks.put(principal, talk := self._talks.get(principal) or _Talk())
        return talk


def _unproved(heard: TextHeard) -> Visit:
    radio = StockRadio(heard.number)
    return Visit(Actor(f"radio:{radio.id}"), radio, radio.id, False, heard.text, heard)


def _leaves_dialogue(command: Command, visit: Visit) -> bool:
    """The hub's own commands do. An app's keyword, such as `ok` or `3`, may be the answer."""
    return command.is_urgent or command.ends_dialogue or command.listed(visit)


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
