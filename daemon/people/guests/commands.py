"""The words that a guest can send. Any part of the node can add its own.

    def check_in(visit: Visit) -> Reply:
        return Question("How many are with you?", then=lambda answer: f"Noted: {answer.text}")

    core[People].guests.commands.provide(lambda: [Command("ok", check_in)])

A handler has no rights of its own: it submits actions as `visit.actor`. A `Refusal` that it raises
becomes the reply.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from ....providers.contract.texts import StockRadio, TextHeard
from ...kernel.authority import Actor
from ...kernel.words.names import fold_name
from .plea_words import Plea


@dataclass(frozen=True, slots=True)
class Visit:
    """One direct message. A command's handler gets only those that proved their radio's key."""

    actor: Actor
    radio: StockRadio
    name: str
    """As enrolled, or else the radio's id."""
    is_enrolled: bool
    text: str
    """What followed the command's word, or the whole answer to a `Question`."""
    message: TextHeard

    @property
    def whole(self) -> str:
        """The message as it was typed."""
        return self.message.text


@dataclass(frozen=True, slots=True)
class Question:
    """The guest's next text goes to `then`, unless it is late, a plea, `cancel` or a command."""

    text: str
    then: "Handler"


@dataclass(frozen=True, slots=True)
class Urgent:
    """Goes first, whole, and on the emergency budget. For an enrolled guest it waits on disk."""

    text: str


Reply = str | Question | Urgent | None
"""Of any length: the guest gets one page, and the next for each `more`. None says nothing."""
Handler = Callable[[Visit], Reply]


class Pleading(Protocol):
    def __call__(self, visit: Visit, plea: Plea = Plea.CLEAR) -> Reply:
        """Calls for help in a guest's name, once for each message, and gives the answer to send."""


@dataclass(frozen=True, slots=True)
class Command:
    word: str
    handle: Handler
    arguments: str = ""
    """As `help` shows them, such as `NAME TEXT`. With none, a longer text is ordinary chat."""
    listed: Callable[[Visit], bool] = lambda visit: True
    """Whether `help` names it to this guest. If so, it also gets them out of a dialogue."""
    is_urgent: bool = False
    """It interrupts a dialogue, and an enrolled guest has a separate quota for it."""
    is_plea: bool = False
    """It calls for help. The call is made before the handler runs, whose reply is dropped."""
    plea_chosen: Callable[[Visit], str] = lambda visit: ""
    """If this guest's open menu makes the word a call for help: what that choice says."""

    @property
    def usage(self) -> str:
        return f"{self.word} {self.arguments}".strip()


class Commands:
    def __init__(self) -> None:
        self._sources: list[Callable[[], Iterable[Command]]] = []
        self.plead: Pleading
        self.has_call: Callable[[str], bool]
        """Whether a guest has a call for help that is still open at this hub."""
        self.call_standing: Callable[[str], str]
        """Where a guest's call is open and who has seen it, in words, or nothing."""

    def provide(self, source: Callable[[], Iterable[Command]]) -> None:
        """It is asked anew for each text. A word belongs to the first source that has it."""
        self._sources.append(source)

    def by_word(self) -> dict[str, Command]:
        commands: dict[str, Command] = {}
        for source in self._sources:
            for command in source():
                commands.setdefault(fold_name(command.word), command)
        return commands
