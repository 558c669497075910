"""How a subject declares itself to the core: a `Part`, and the `Service` that it starts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Self

from ...mesh import Transmission
from ...providers.contract.actions import Action, Query
from ...providers.contract.links import LinkEvent
from ...providers.contract.texts import Text
from .authority import Grant
from .keeping import Expiry, Salvage
from .record import View


@dataclass(frozen=True, slots=True)
class TextTransmission:
    link: str
    text: Text
    airtime_s: float


Outbound = Transmission | TextTransmission
Actions = Sequence[Action[Any] | Query]


class Stage(Enum):
    """The order of a turn. Within a stage the kernel goes first, and then each part in order."""

    OPEN = auto()
    """Before the work that callers and links brought. All other stages follow that work."""
    DUE = auto()
    """What has come due by the clock."""
    STEPS = auto()
    """Steps and jobs move on, and then those who follow them."""
    GUESTS = auto()
    """Texts for stock radios are queued."""
    FRAMES = auto()
    """The mesh engine's facts are recorded, and its frames are taken."""
    REACT = auto()
    """Apps and agents are set off by what has arrived."""
    REPORT = auto()
    """Alerts are raised for all that has happened, and old things are cleared away."""
    TEXTS = auto()
    """The queued texts are taken, now that all of them are known."""
    CLOSE = auto()
    """Mail that was sent or cancelled since `FRAMES` is recorded, so that it shares the commit."""


@dataclass(frozen=True, slots=True)
class Chore:
    """Work that is done in each turn, at its stage."""

    stage: Stage
    run: Callable[[], Iterable[Outbound] | None]
    """It may return frames or texts, which go out after the commit."""
    wake_at: Callable[[], float | None] = lambda: None
    """When it next needs a turn, on the node clock."""
    is_deadline: bool = True
    """Whether a power cut must not put that wake off. If so, the clock is saved while it waits."""
    is_for_calls: bool = False
    """Whether a call for help needs it. Only these run while the disk takes no writes."""
    works_on: View | None = None
    """While this view is empty the chore has nothing to do, so it is neither run nor woken."""


class Service:
    """A subject at work. It is made from the `Core`, and finds another with `core[Mail]`."""

    def actions(self) -> Actions:
        return ()

    def chores(self) -> Sequence[Chore]:
        return ()

    def hear(self, link: str, event: LinkEvent) -> None:
        """Every service is told of every event of a link, in the order of the parts."""

    def note_sent(self, outbound: Sequence[Outbound]) -> None:
        """After the commit, so it may not write."""

    def apply_grants(self) -> None:
        """Grants or limits have changed."""

    def next_expiry(self) -> float | None:
        """When the first thing that waits here will be given up for good."""
        return None

    def add_needed(self, streams: set[str]) -> None:
        """Adds to the streams that must not be erased, where no query of its `Expiry` can."""

    def take_over(self, former: Self) -> None:
        """After a turn that was rolled back, copies what only the former service's memory held."""


@dataclass(frozen=True, kw_only=True)
class Part:
    """What is known of a subject before it runs. Its folder's `part.py` holds it as `PART`."""

    service: str = ""
    """The name of its `Service`, in the `service.py` of that folder."""
    views: Sequence[View] = ()
    sentences: Mapping[str, str] = field(default_factory=dict)
    """By kind, how a trace tells each of its events. `{name}` stands for a field of the event."""
    expiry: Expiry = field(default_factory=Expiry)
    salvage: Salvage = field(default_factory=Salvage)
    first_grants: Callable[[], Iterable[Grant]] = tuple
    """Those that a new node starts with."""
    is_optional: bool = False
    """If so, its service starts only once one of its views has a row, an action is asked for that
    no running service has, or someone asks the core for it. So `part.py` must import little."""
    connect: Callable[[Any], None] = lambda core: None
    """Is given the `Core` at each start, to listen for whatever else should start the service."""
