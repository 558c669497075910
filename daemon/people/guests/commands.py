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


class PleaHandler(Protocol):
    """What guests' texts need of calls for help, which belong to a subject above this one."""

    def hear(self, visit: Visit, plea: Plea = Plea.CLEAR) -> Reply:
        """Calls for help in a guest's name, once for each message, and gives the answer to send."""

    def has_call(self, guest: str) -> bool:
        """Whether a trusted guest has a call that is still open at this hub."""

    def standing(self, guest: str) -> str:
        """Where their call is open, at any hub, and who has seen it. Empty if they have none."""

    def takes_ack(self, heard: TextHeard) -> bool:
        """Acts on a sealed direct message if it is the owner's `ack`, and says whether it was."""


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
    weigh: Callable[[str], Plea | None] = lambda text: None
    """How far the text after its word is a plea, or None to leave that to the word lists."""
    follows_plea: Callable[[Visit], bool] = lambda visit: True
    """Whether it still runs once its message has been answered as a doubtful plea."""
    ends_dialogue: bool = False
    """It gets a guest out of a dialogue although it is not listed."""

    @property
    def usage(self) -> str:
        return f"{self.word} {self.arguments}".strip()


class Commands:
    def __init__(self) -> None:
        self._sources: list[Callable[[], Iterable[Command]]] = []

    def provide(self, source: Callable[[], Iterable[Command]]) -> None:
        """It is asked anew for each text. A word belongs to the first source that has it."""
        self._sources.append(source)

    def by_word(self) -> dict[str, Command]:
        commands: dict[str, Command] = {}
        for source in self._sources:
            for command in source():
                commands.setdefault(fold_name(command.word), command)
        return commands
