"""The commands that every hub has: `help`, `mail`, `inbox`, `status` and `more`."""

from functools import partial

from ....providers.contract.actions import State
from ....providers.contract.errors import Failure, Refusal
from ...core import Core
from ...kernel.authority import DAY_S, OWNER
from ...kernel.executor import Step
from ...kernel.words.durations import format_duration
from ...kernel.words.names import fold_name
from ...mail.actions import SendMessage
from ...mail.service import Mail
from .commands import Command, Reply, Visit
from .delivery import in_words
from .guests import Guests
from .incoming import IncomingTexts
from .phrasing import Split, addressings, find_command
from .plea_words import Plea
from .radios import principal_of

MAIL_LIFE_S = 7 * DAY_S
_STATUS_LINES = 3
_HOW = "Send: mail NAME TEXT"
_STATES = {
    State.PENDING: "waiting",
    State.RELAY_CUSTODY: "on its way",
    State.PROVIDER_ACCEPTED: "their radio got it",
    State.PARTIALLY_DELIVERED: "some have it",
    State.DELIVERED: "in their inbox",
    State.EXPIRED: "not confirmed",
}


class BasicCommands:
    def __init__(self, core: Core, guests: Guests, incoming: IncomingTexts) -> None:
        self._record, self._executor, self._book = core.record, core.executor, core[Mail].book
        self._own_name = core.config.name
        self._guests, self._mailbox, self._incoming = guests, guests.mailbox, incoming

    def commands(self) -> list[Command]:
        unlisted = partial(Command, listed=lambda visit: False, ends_dialogue=True)
        return [
            unlisted("more", self._incoming.more),
            unlisted("help", self._help, "TEXT", weigh=self._weigh_topic, follows_plea=_is_shouted),
            Command("mail", self._mail, "NAME TEXT"),
            Command("inbox", self._inbox),
            unlisted("inbox old", self._old_mail),
            Command("status", self._status),
        ]

    def _weigh_topic(self, text: str) -> Plea | None:
        """`help mail` asks about a command, and is no plea. `help sos` may be either."""
        topic, rest = find_command(text, self._guests.commands)
        if topic is None or rest:
            return None
        return Plea.DOUBTFUL if topic.is_urgent or topic.is_plea else Plea.NONE

    def _help(self, visit: Visit) -> Reply:
        """Other words after `help` may be a plea that the word lists missed, so they are kept."""
        asked = self._guests.commands.by_word().get(fold_name(visit.text))
        if asked and asked.listed(visit) and not asked.is_urgent:
            return f"Send: {asked.usage}"
        if visit.text:
            self._incoming.file(visit)
            urgent = "To call the team for help, send: sos TEXT" if visit.is_enrolled else ""
            return f"Left in {self._own_name}'s inbox. Nobody was alerted. {urgent}".strip()
        listed = [each for each in self._guests.commands.by_word().values() if each.listed(visit)]
        usages = "\n".join(each.usage for each in listed)
        return f"Hub {self._own_name}. Send:\n{usages}\nHubs can read your mail."

    def _mail(self, visit: Visit) -> Reply:
        to, text = self._split(visit)
        if not text:
            return f"Not sent: there is no text. {_HOW}"
        args = {"to": to, "text": text, "ttl_s": MAIL_LIFE_S}
        try:
            step = self._executor.submit(visit.actor, SendMessage.name, args)
        except Refusal as refusal:
            is_unclear = refusal.code == "ambiguous_name"
            return f"Not sent: {refusal}." if is_unclear else f"Not sent: {to} cannot get mail."
        return self._receipt(step)

    def _receipt(self, step: Step) -> str:
        to = step.args["to"]
        if step.held:
            return f"Not sent yet: {self._own_name} must approve it. Send status to check."
        if step.state is State.DELIVERED:
            return f"It is in {self._own_name}'s inbox."
        if step.under_way:
            doubt = " (a radio that is not enrolled)" * to.startswith("!")
            return f"Kept for {to}{doubt}. You will hear when it arrives."
        if step.failure is Failure.QUOTA:
            return "Not sent: too much mail for now. Try again later."
        return f"Not sent: this hub does not let you write to {to}."

    def _split(self, visit: Visit) -> tuple[str, str]:
        readings = addressings(visit.text)
        if not readings:
            raise Refusal("empty_text", _HOW)
        for splits in readings:
            for find in (self._known, self._strangers):
                if found := [each._replace(name=to) for each in splits for to in find(each.name)]:
                    return _only(found)[:2]
        name = readings[0][0].name
        close = [each for each in self._book.names() if fold_name(name) in fold_name(each).split()]
        hint = f"Did you mean {' or '.join(close)}?" if close and visit.is_enrolled else _HOW
        raise Refusal("unknown_name", f"Not sent: nobody here is called {name}. {hint}")

    def _known(self, name: str) -> list[str]:
        if self._book.knows(name):
            return [name]
        return [OWNER.principal] * (fold_name(name) == fold_name(self._own_name))

    def _strangers(self, name: str) -> list[str]:
        """Radios that give themselves this name, unless it shares a word with a trusted name."""
        trusted = fold_name(" ".join([self._own_name, *self._book.names()])).split()
        if set(fold_name(name).split()) & set(trusted):
            return []
        roster = self._guests.roster
        principals = (principal_of(radio.key) for radio in self._guests.radios.named(name))
        return [roster.label(each) for each in principals if not roster.is_blocked(each)]

    def _inbox(self, visit: Visit) -> Reply:
        guest = visit.actor.principal
        if self._mailbox.count_waiting("guest = ?", guest):
            self._guests.delivery.greet(guest, is_asking=True)
            return None
        has_old = bool(self._mailbox.handed(guest))
        return "No new mail." + " To read the old again: inbox old" * has_old

    def _old_mail(self, visit: Visit) -> Reply:
        letters, now = self._mailbox.handed(visit.actor.principal), self._record.clock.now()
        return "\n".join(in_words(letter, now) for letter in letters) or "No old mail."

    def _status(self, visit: Visit) -> Reply:
        guest = visit.actor.principal
        who = f"You are {visit.name}" if visit.is_enrolled else f"{visit.name} is not enrolled"
        waiting = self._mailbox.count_waiting("guest = ?", guest)
        query = "SELECT id FROM steps WHERE principal = ? AND action = ? ORDER BY seq DESC LIMIT ?"
        rows = self._record.rows(query, guest, SendMessage.name, _STATUS_LINES)
        sent = [self._line(self._executor.steps.get(step_id)) for (step_id,) in list(rows)]
        heading = f"{who} at {self._own_name}. Mail waiting: {waiting}."
        return "\n".join(filter(None, [heading, self._incoming.pleas.standing(guest), *sent]))

    def _line(self, step: Step) -> str:
        age = format_duration(self._record.clock.now() - step.created_at)
        state = "awaits approval" if step.held else _STATES.get(step.state, "not sent")
        to = self._own_name if step.args["to"] == OWNER.principal else step.args["to"]
        return f"To {to}, {age} ago: {state}"


def _is_shouted(visit: Visit) -> bool:
    """`HELP` may be a cry, or the command typed with caps lock on, so it gets both answers."""
    return visit.whole.strip() == "HELP"


def _only(found: list[Split]) -> Split:
    """`Ana Ruiz is late` may be for Ana or for Ana Ruiz, and `Ana Ruiz: late` is not in doubt."""
    likely = [each for each in found if each.is_marked] or found
    names = list(dict.fromkeys(each.name for each in likely))
    if names[1:]:
        how = f"Send: mail {names[0]}: TEXT"
        raise Refusal("ambiguous_name", f"Not sent: is it for {' or '.join(names)}? {how}")
    return likely[-1]
