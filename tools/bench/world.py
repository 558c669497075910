"""Real cores on real SQLite files, joined by a perfect radio, in virtual time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import combinations, count
from math import inf
from pathlib import Path
from typing import Any, TypeVar

from ...daemon.alerts.needs import need_of_event, need_of_operation
from ...daemon.core import Core
from ...daemon.kernel.config import Config
from ...daemon.kernel.home import Disk
from ...daemon.kernel.part import Outbound, TextTransmission
from ...daemon.kernel.record import Reading
from ...daemon.serve import api
from ...daemon.shell.keeper import Job, Keeper, Need
from ...mesh import Crowd, Heard, Identity, Sign, Transmission
from ...mesh.airtime import Modem
from ...providers.contract.actions import Action
from ...providers.contract.links import LinkEvent, Up
from ...providers.contract.texts import Introduced, StockRadio, TextAnswer, TextAnswered, TextHeard
from ..radios.air import Air
from ..radios.packets import TEXT_PORT
from ..radios.radio import RATE_LIMITS_S
from .neighbours import Neighbours

T = TypeVar("T")

LINK = "tcp://127.0.0.1:1"
START_WALL = 1_800_000_000.0
_FULL = "the node's disk takes no writes (No space left on device); make room"


@dataclass(frozen=True)
class Radio:
    address: int
    max_frame_bytes: int = 219
    max_hops: int = 3
    max_answer_hops: int = 7
    text_tries: int = 3
    duty_cycle: float = 0.1
    channels: tuple[str, ...] = ("LongFast", "waypost")

    def airtime_s(self, frame_bytes: int, to: int | None, hop_limit: int = 0) -> float:
        return Modem(11, 250_000, 5).airtime_s(frame_bytes + 24)

    def transmissions(
        self, frame_bytes: int, to: int | None, hop_limit: int, crowd: Crowd
    ) -> float:
        return 1 + hop_limit * min(3, crowd.heard)

    def text_airtime_s(self, text_bytes: int, is_direct: bool) -> float:
        return self.airtime_s(text_bytes + 12 * is_direct - 1, None)


class VirtualDisk(Disk):
    """A node's disk, which a test can spoil and mend, whether or not the node is running.

    As on a real one, the node learns of a fault at its next write or start, and of the mend within
    5 s. Meanwhile `node.core.record.is_in_memory` is true, `node.hear` and `notify.ack` work as in
    the daemon, and `node.do(work)` is refused if it writes, unless it is given `Need.MEMORY`, as
    the end of an alert's errand must be. `node.stop()` loses what was only in memory.
    """

    def __init__(self) -> None:
        self.room_bytes = inf
        """Set it under 100 MiB for the warning."""
        self._fault: str | None = None
        self._has_reserve = False

    def fail(self) -> None:
        """As when it turns read-only: the reserve is of no use."""
        self._fault = "the node's disk takes no writes (Read-only file system); check it"

    def fill(self) -> None:
        """A call for help frees the reserve, if there is one. Fill it again to use that up."""
        self._fault, self.room_bytes = _FULL, 0

    def mend(self) -> None:
        self._fault, self.room_bytes = None, inf

    def write_fault(self) -> str | None:
        return self._fault

    def free_bytes(self) -> float:
        return self.room_bytes

    def keep_reserve(self) -> None:
        self._has_reserve |= self.room_bytes > 0

    def spend_reserve(self) -> bool:
        if helps := self._has_reserve and self._fault == _FULL:
            self._fault, self._has_reserve = None, False
        return helps


class Node:
    def __init__(self, world: "World", name: str, number: int, **config: Any) -> None:
        self.world, self.number = world, number
        self.path = world.folder / f"{number}.db"
        self.config = Config(name=name, **config)
        self.identity = Identity(number.to_bytes(32))
        self.boots, self.booted_at = 0, world.now
        self.wall_error, self.trusted = 0.0, False
        self.disk = VirtualDisk()
        self._keeper: Keeper | None = None
        self.due: float | None = None
        self.turns = 0
        self.takes_text_at = 0.0
        self.providers: list[Action[Any]] = []
        self.neighbours = world.air and Neighbours(world.air, number, Radio(number).channels)
        self.start()

    @property
    def core(self) -> Core | None:
        return self._keeper.core if self._keeper else None

    @core.setter
    def core(self, core: Core | None) -> None:
        self._keeper = Keeper(core, self.disk) if core else None

    def read_time(self) -> Reading:
        wall = START_WALL + self.world.now + self.wall_error
        return Reading(str(self.boots), self.world.now - self.booted_at, wall, self.trusted)

    def start(self) -> None:
        self.core = Core(self.path, self.config, self.identity, self.read_time, self.providers)
        self.core.record.one("PRAGMA synchronous = OFF")  # No power cut here reaches the disk.
        self.hear(Up(Radio(self.number)))
        if self.neighbours:
            self.hear(self.neighbours.known())
            self.hear_neighbours()

    def stop(self) -> None:
        assert self.core
        self.core.close()
        self.core = None

    def power_cut(self, dark_s: float = 0.0) -> None:
        self.stop()
        self.world.run(dark_s)
        self.boot()

    def boot(self) -> None:
        self.boots, self.booted_at = self.boots + 1, self.world.now
        self.start()

    def do(self, work: Callable[[Core], T], need: Need = Need.NOTHING) -> T:
        def on_this_disk(core: Core) -> T:
            if self.disk.write_fault() and not core.record.is_in_memory:
                core.record.one("PRAGMA query_only = ON")
            return work(core)

        keeper, job = self._keeper, Job(on_this_disk, need)
        assert keeper
        self.turns += 1
        self.world.in_flight += [(self, each) for each in keeper.serve([job])]
        wait_s = keeper.wait_s()
        self.due = None if wait_s is None else self.world.now + wait_s
        if self.disk.write_fault():
            keeper.core.record.one("PRAGMA query_only = OFF")
        return job.outcome()

    def call(self, operation: str, /, **params: object) -> Any:
        return self.do(api.find(operation).bind(params), need_of_operation(operation, params))

    def call_as(self, principal: str, operation: str, /, **params: object) -> Any:
        return self.do(
            lambda core: api.perform(core, principal, operation, params),
            need_of_operation(operation, params),
        )

    def rebuild(self) -> None:
        """Its views, and all that it holds in memory, as the events alone determine them."""
        self.call("record.rebuild")
        assert self.core
        self.core.stale = True

    def act(self, action: str, **args: object) -> Any:
        return self.call("step.run", action=action, args=args)

    def send(self, to: str, text: str, **options: object) -> Any:
        return self.act("message.send", to=to, text=text, **options)["id"]

    def state(self, step_id: str) -> Any:
        return self.call("trace", id=step_id)["state"]

    def texts(self) -> list[str]:
        return [letter["text"] for letter in self.call("mail.inbox")]

    def trust(self, *others: "Node", **options: object) -> None:
        for other in others:
            self.call("contact.add", card=other.call("contact.card")["card"], **options)

    def hear(self, heard: LinkEvent) -> None:
        self.do(lambda core: core.on_link_event(LINK, heard), need_of_event(heard))

    def hear_neighbours(self) -> None:
        for event in self.neighbours.news() if self.neighbours else ():
            self.hear(event)


@dataclass(eq=False)
class Handset:
    """A stock radio, and whoever reads it."""

    radio: StockRadio
    near: list[Node] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def visit(self, *nodes: Node) -> None:
        """Be in range of just these, and be heard by them."""
        self.near = list(nodes)
        for node in nodes:
            node.hear(Introduced((self.radio,)))
            node.hear(Heard(self.radio.number, 0))

    def say(self, node: Node, text: str, wait_s: float = 30.0) -> list[str]:
        """Sends a direct message, and returns the texts that came in the time after it."""
        before = len(self.texts)
        node.hear(Heard(self.radio.number, 0))
        node.hear(TextHeard(self.radio.number, text, self.radio.key))
        node.world.run(wait_s)
        return self.texts[before:]


class World:
    """With `strangers`, each node is in a crowd. It repeats their texts, and collides with none."""

    def __init__(self, folder: Path, strangers: bool = False) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.now = 0.0
        self.air = Air(seed=0) if strangers else None
        """The one that the strangers use."""
        self.nodes: list[Node] = []
        self.pairs: set[frozenset[Node]] = set()
        self.handsets: list[Handset] = []
        self.texts: list[tuple[float, Node, TextTransmission]] = []
        self.introductions: list[tuple[float, Node, TextTransmission]] = []
        self.in_flight: list[tuple[Node, Outbound]] = []
        self.aired: list[tuple[float, Node, Transmission]] = []
        self.is_lost: Callable[[], bool] = lambda: False
        """Asked for each frame and each node in its range."""
        self._numbers = count(101)

    def node(self, name: str, **config: Any) -> Node:
        self.nodes.append(Node(self, name, next(self._numbers), **config))
        return self.nodes[-1]

    def handset(self, name: str, *near: Node, number: int | None = None) -> Handset:
        serial = next(self._numbers)
        key = sha256(serial.to_bytes(4)).digest()
        self.handsets.append(Handset(StockRadio(number or serial, key, name, name[:4])))
        self.handsets[-1].visit(*near)
        return self.handsets[-1]

    def team(self, *names: str, **config: Any) -> list[Node]:
        nodes = [self.node(name, **config) for name in names]
        for node in nodes:
            node.trust(*(other for other in nodes if other is not node))
        return nodes

    def hubs(self, *names: str) -> list[Node]:
        """A team, formed from one code, whose hubs are all in each other's range."""
        first, *others = nodes = [self.node(name) for name in names]
        code = first.call("team.invite", name="Ridge", radio=first.number)["code"]
        for one, other in combinations(nodes, 2):
            self.meet(one, other)
        for node in others:
            node.call("team.join", code=code, radio=node.number)
            self.run(300)
        return nodes

    def meet(self, one: Node, other: Node, for_s: float | None = None) -> None:
        self.pairs.add(frozenset((one, other)))
        one.hear(Heard(other.number, 0))
        other.hear(Heard(one.number, 0))
        if for_s is not None:
            self.run(for_s)
            self.pairs.remove(frozenset((one, other)))

    def run(self, seconds: float) -> None:
        end = self.now + seconds
        while True:
            while self.in_flight:
                self._air(*self.in_flight.pop(0))
            due = {node: node.due for node in self._running() if node.due is not None}
            node = min(due, key=due.__getitem__, default=None)
            if self._let_strangers_speak(min(end, due[node] if node else inf)):
                continue
            if node is None or due[node] > end:
                break
            self.now = max(self.now, due[node]) + 0.001
            node.do(lambda core: None, Need.MEMORY)
        self.now = max(self.now, end)

    def stop(self) -> None:
        for node in self._running():
            node.stop()

    def _let_strangers_speak(self, until: float) -> bool:
        """Plays their next event, if there is one by then."""
        if self.air is None:
            return False
        timeline = self.air.timeline
        is_due = timeline.next_s <= until
        timeline.run_until(min(timeline.next_s, until))
        if is_due:
            self.now = max(self.now, timeline.now_s)
            for node in self._running():
                node.hear_neighbours()
        return is_due

    def _air(self, sender: Node, transmission: Outbound) -> None:
        if isinstance(transmission, TextTransmission):
            self._air_text(sender, transmission)
            return
        self.aired.append((self.now, sender, transmission))
        self.now += transmission.airtime_s
        packet = transmission.packet
        for node in self._running():
            if frozenset((sender, node)) not in self.pairs or self.is_lost():
                continue
            if packet.frame:
                node.hear(Heard(sender.number, 0, packet.frame))
            elif packet.to is None:
                node.hear(Heard(sender.number, 0, sign=Sign.ARRIVAL))
            elif packet.to == node.number:
                node.hear(Heard(sender.number, 0, sign=Sign.KNOCK))
                if sender.core:
                    sender.hear(Heard(node.number, 0, sign=Sign.ANSWER))

    def _air_text(self, sender: Node, transmission: TextTransmission) -> None:
        text = transmission.text
        log = self.introductions if text.text is None else self.texts
        log.append((self.now, sender, transmission))
        if self.now < sender.takes_text_at:
            if sender.core:
                sender.hear(TextAnswered(text.id, TextAnswer.NOT_TAKEN, "too soon after the last"))
            return
        sender.takes_text_at = self.now + RATE_LIMITS_S[TEXT_PORT]
        self.now += transmission.airtime_s
        if sender.core and sender.neighbours and isinstance(text.to, StockRadio) and text.hop_limit:
            sender.hear(TextAnswered(text.id, TextAnswer.REPEATED))
        for handset in self.handsets:
            if sender in handset.near and handset.radio == text.to:
                handset.texts += [] if text.text is None else [text.text]
                if sender.core:
                    sender.hear(Heard(handset.radio.number, 0))
                    sender.hear(TextAnswered(text.id, TextAnswer.ACKNOWLEDGED))

    def _running(self) -> list[Node]:
        return [node for node in self.nodes if node.core]
