"""A whole node without its I/O: the kernel, and a service for each part in `PARTS`.

It is synchronous, and is given its clock and its store.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

from ..mesh import Identity
from ..providers.contract.actions import Action
from ..providers.contract.links import Down, LinkEvent, LinkState
from .kernel.authority import OWNER, Budgets, Gate, Grants, Ledger, Switches, Tier
from .kernel.authority.gaps import RECOVERIES, date_gap
from .kernel.callers.clients import Clients
from .kernel.callers.repeats import ANSWERS, Repeats
from .kernel.config import Config
from .kernel.dates import Dates
from .kernel.executor import Executor, Jobs
from .kernel.executor.errands import ERRANDS
from .kernel.executor.jobs import JOBS
from .kernel.home import Disk
from .kernel.part import Chore, Outbound, Part, Service, Stage
from .kernel.record import HostTime, Record, View
from .kernel.secret_store import SecretReader, read_named
from .kernel.tables import KERNEL

# Each is a folder here. They start, hear links and work within a stage in this order.
PARTS = [
    "sensors",
    "mail",
    "people",
    "alerts",
    "apps",
    "agent",
    "peers",
    "upkeep",
]

T = TypeVar("T")
S = TypeVar("S", bound=Service)

UNTRIED = Down("starting")
"""The state of each link until it first reports."""

_NO_SECRETS = partial(read_named, None)
# How often the clock and hints are saved while a deadline or a precious hint, such as chat, waits.
_SAVE_CLOCK_EVERY_S = 600.0


def all_parts() -> list[Part]:
    return [KERNEL, *map(_part, PARTS)]


def all_views() -> list[View]:
    return [view for part in all_parts() for view in part.views]


class Core:
    """Work on it only inside `turn`."""

    def __init__(
        self,
        store: Record | Path | str,
        config: Config,
        identity: Identity,
        host_time: HostTime,
        providers: Sequence[Action[Any]] = (),
        secret: SecretReader = _NO_SECRETS,
    ) -> None:
        self.config, self.identity, self.secret = config, identity, secret
        self.host_time, self._providers = host_time, providers
        self.stale = False
        """Whether memory may differ from the disk, so that the next turn needs `reopened`."""
        self.disk: Disk | None = None
        self.disk_fault: str | None = None
        """Both are set by the keeper, while a daemon runs."""
        self.links: dict[str, LinkState] = dict.fromkeys(config.links, UNTRIED)

        record = store if isinstance(store, Record) else Record(store, all_views(), host_time)
        self.record, self.clock = record, record.clock
        self.started_at = self.clock.now()
        self.grants, self.ledger = Grants(record), Ledger(record)
        budgets = Budgets(record, self.ledger)
        self.gate = Gate(self.grants, budgets, Switches(record), self.clock, Tier(config.max_tier))
        self.executor = Executor(record, self.gate)
        self.jobs = Jobs(record, self.executor)
        self.clients = Clients(record, self.executor)
        self.repeats = Repeats(record)
        self.dates = Dates(record, self.grants)

        self._parts = {name: _part(name) for name in PARTS}
        self._unstarted = set(PARTS)
        self._services: dict[str, Service] = {}
        self._chores: dict[Stage, list[Chore]] = {}
        self._start_parts()
        if not record.length:
            with self.turn():
                self._found()

    def __getitem__(self, kind: Callable[["Core"], S]) -> S:
        """The service of this class. An optional one is started if need be."""
        name = kind.__module__.split(".")[-2]
        self.start(name)
        return cast(S, self._services[name])

    def start(self, part: str) -> None:
        if part not in self._unstarted:
            return
        self._unstarted.remove(part)
        module = import_module(f".{part}.service", __package__)
        service: Service = getattr(module, self._parts[part].service)(self)
        started = self._services | {part: service}
        self._services = {name: started[name] for name in PARTS if name in started}
        self.executor.catalogue.register(*service.actions())
        chores = [*self._own_chores(), *(c for s in self.services() for c in s.chores())]
        self._chores = {stage: [c for c in chores if c.stage is stage] for stage in Stage}

    def services(self) -> Iterable[Service]:
        """Those that have started, in the order of the parts."""
        return self._services.values()

    def has_started(self, part: str) -> bool:
        return part in self._services

    def close(self) -> None:
        self.record.close()

    def reopened(self) -> "Core":
        """A new core, built from the record's last commit, that knows the links' states."""
        record = self.record.reopened()
        core = Core(
            record, self.config, self.identity, self.host_time, self._providers, self.secret
        )
        for name, former in self._services.items():
            core.start(name)
            core._services[name].take_over(former)
        for link, state in self.links.items():
            core.on_link_event(link, state)
        return core

    @contextmanager
    def turn(self) -> Iterator[list[Outbound]]:
        """One transaction. Afterwards the list holds the frames and texts that may now go out."""
        outbound: list[Outbound] = []
        first, *later = Stage
        self.clock.tick()
        self.record.purge_if_due()
        with self.record.transaction():
            outbound += self._work(first)
            yield outbound
            for stage in later:
                outbound += self._work(stage)
            is_due = self.clock.now() >= self._save_clock_at()
            if is_due and self._must_save(self._next_wake(deadlines=True)):
                self.record.save_hints()
        for service in self.services():
            service.note_sent(outbound)

    def perform(self, work: Callable[["Core"], T]) -> T:
        """One turn for one piece of work, on a node with no links."""
        with self.turn():
            return work(self)

    def wake_at(self) -> float | None:
        """When the next turn is due if nothing else happens, on the node clock."""
        deadline, others = self._next_wake(deadlines=True), self._next_wake(deadlines=False)
        if self.record.is_in_memory:
            return _earliest([deadline, others])
        save_at = self._save_clock_at() if self._must_save(deadline) else None
        return _earliest([deadline, save_at, others, self.record.purge_at])

    def next_expiry(self) -> float | None:
        """When the first thing that waits will be given up, for good."""
        own = [self.executor.steps.next_expiry(), self.jobs.wake_at()]
        return _earliest(own + [service.next_expiry() for service in self.services()])

    def on_link_event(self, link: str, event: LinkEvent) -> None:
        if isinstance(event, LinkState):
            self.links[link] = event
        for service in self.services():
            service.hear(link, event)

    def apply_grants(self) -> None:
        """After a change of grants or limits, which relaying and paused jobs depend on."""
        self.jobs.retry_budgets()
        for service in self.services():
            service.apply_grants()

    def _start_parts(self) -> None:
        for name, part in self._parts.items():
            if not part.is_optional:
                self.start(name)
        self.executor.catalogue.register(*self._providers)
        self.executor.catalogue.complete = self._start_all
        for part in self._parts.values():
            part.connect(self)
        for name, part in self._parts.items():
            if name in self._unstarted and any(map(self.record.has_rows, part.views)):
                self.start(name)

    def _start_all(self) -> None:
        for name in PARTS:
            self.start(name)

    def _own_chores(self) -> list[Chore]:
        errands = self.executor.errands
        return [
            Chore(Stage.OPEN, self.dates.advance, is_for_calls=True),
            Chore(Stage.DUE, partial(date_gap, self.record), works_on=RECOVERIES),
            Chore(Stage.DUE, self.repeats.advance, works_on=ANSWERS),
            Chore(Stage.STEPS, self.executor.advance, self.executor.steps.next_expiry),
            Chore(Stage.STEPS, self.jobs.advance, self.jobs.wake_at, works_on=JOBS),
            Chore(
                Stage.STEPS, errands.advance, errands.wake_at, is_for_calls=True, works_on=ERRANDS
            ),
        ]

    def _work(self, stage: Stage) -> Iterator[Outbound]:
        for chore in self._chores[stage]:
            if self._is_active(chore):
                yield from chore.run() or ()

    def _is_active(self, chore: Chore) -> bool:
        if self.record.is_in_memory and not chore.is_for_calls:
            return False
        return chore.works_on is None or self.record.has_rows(chore.works_on)

    def _next_wake(self, deadlines: bool) -> float | None:
        """The first wake of the chores that have deadlines, or of the others."""
        chores = (c for stage in self._chores.values() for c in stage if c.is_deadline is deadlines)
        return _earliest(chore.wake_at() for chore in chores if self._is_active(chore))

    def _must_save(self, deadline: float | None) -> bool:
        return deadline is not None or self.record.hints.has_precious

    def _save_clock_at(self) -> float:
        return self.clock.saved_at + _SAVE_CLOCK_EVERY_S

    def _found(self) -> None:
        key = {"key": self.identity.key}
        event = self.record.append("node", "node.founded", OWNER.principal, key)
        for part in self._parts.values():
            for grant in part.first_grants():
                self.grants.give(grant, [event.seq])
        self.apply_grants()


def _part(name: str) -> Part:
    return cast(Part, import_module(f".{name}.part", __package__).PART)


def _earliest(times: Iterable[float | None]) -> float | None:
    return min((each for each in times if each is not None), default=None)
