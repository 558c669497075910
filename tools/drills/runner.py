"""Plays a plan: moves radios in and out of range, hands out the mail and injects the faults."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ...mesh import Router
from ..radios.air import Air
from ..radios.packets import PUBLIC
from ..radios.radio import Radio
from ..radios.settings import Settings
from .hosts import Arena, Host, MeshHost, StockHost
from .observer import Observer, Score
from .plan import Contact, Fault, FaultKind, Message, Plan
from .reach import earliest_arrivals_s

# A fix with altitude, time, speed, track, satellites and precision: 54 bytes on air.
_POSITION = bytes(32)
_PROGRESS_STEPS = 500


@dataclass(frozen=True, slots=True)
class Outcome:
    router: str
    score: Score
    observer: Observer


def run(plan: Plan, router: str, progress: Callable[[float], None] = lambda share: None) -> Outcome:
    """`progress` is told the share of the drill's time that has passed."""
    world = _World(plan, router)
    for step in range(1, _PROGRESS_STEPS + 1):
        world.air.timeline.run_until(plan.duration_s * (step / _PROGRESS_STEPS))
        progress(step / _PROGRESS_STEPS)
    return Outcome(router, world.observer.score(len(earliest_arrivals_s(plan))), world.observer)


class _World:
    def __init__(self, plan: Plan, router: str) -> None:
        self.air = Air(plan.seed, plan.loss)
        self.observer = Observer(plan)
        self.air.on_transmission = self.observer.see_transmission
        self._plan = plan
        self._radios = self._make_radios()
        self._hosts = self._make_hosts(router)
        self._in_range: dict[tuple[str, str], None] = {}  # A set that keeps its order.
        self._faults: list[Fault] = []
        timeline = self.air.timeline
        for host in self._hosts.values():
            host.start()
        for contact in plan.contacts:
            timeline.at(contact.at_s, self._move, contact)
        for fault in plan.faults:
            timeline.at(fault.at_s, self._begin, fault)
        for index, message in enumerate(plan.messages):
            timeline.at(message.at_s, self._write, index, message)

    def _make_radios(self) -> dict[str, Radio]:
        plan, radios = self._plan, dict[str, Radio]()
        names = [*plan.nodes, *sorted(plan.stock_radios)]
        ours = Settings(plan.region, plan.preset, plan.firmware, max_nodes=len(names) + 1)
        stock = replace(ours, channels=(PUBLIC,))
        for number, name in enumerate(names, start=0x1001):
            radios[name] = Radio(self.air, number, stock if name in plan.stock_radios else ours)
            radios[name].chatter(plan.chatter_s, _POSITION, plan.seed)
        everyone = {radio.number: radio.user for radio in radios.values()}
        for radio in radios.values():
            radio.nodes.acquaintances = everyone
        return radios

    def _make_hosts(self, router: str) -> dict[str, Host]:
        hosts = dict[str, Host]()
        keyed = frozenset(radio.number for radio in self._radios.values())
        arena = Arena(self.air.timeline, self.observer, self._plan.seed, keyed)
        radios = {name: self._radios[name] for name in self._plan.nodes}
        for name, radio in radios.items():
            if router == "stock":
                hosts[name] = StockHost(name, radio, arena)
            else:
                hosts[name] = MeshHost(name, radio, arena, Router(router))
        return hosts

    def _write(self, index: int, message: Message) -> None:
        self.observer.sent_s[index] = message.at_s
        self._hosts[message.sender].write(index, message)

    def _move(self, contact: Contact) -> None:
        for pair in (contact.first, contact.second), (contact.second, contact.first):
            if contact.is_up:
                self._in_range[pair] = None
            else:
                self._in_range.pop(pair, None)
            self._set_reach(*pair)

    def _set_reach(self, speaker: str, listener: str) -> None:
        is_heard = (speaker, listener) in self._in_range and not any(
            _silences(fault, speaker, listener) for fault in self._faults
        )
        chip = self._radios[listener].transceiver
        self._radios[speaker].transceiver.reach(chip, is_heard)

    def _begin(self, fault: Fault) -> None:
        if fault.kind is FaultKind.CLOCK_JUMP:
            for name in sorted(fault.nodes):
                self._hosts[name].shift_clock(fault.for_s)
            return
        self._set_faults([*self._faults, fault])
        self.air.timeline.after(fault.for_s, self._end, fault)

    def _end(self, fault: Fault) -> None:
        remaining = list(self._faults)
        remaining.remove(fault)
        self._set_faults(remaining)

    def _set_faults(self, faults: list[Fault]) -> None:
        """Faults may overlap, so each change is judged by all that are in force."""
        before, self._faults = self._faults, faults
        losses = [fault.loss for fault in faults if fault.kind is FaultKind.LOSS]
        self.air.loss = losses[-1] if losses else self._plan.loss
        for pair in self._in_range:
            self._set_reach(*pair)
        stopping = (FaultKind.CRASH, FaultKind.POWER_CUT)
        was_stopped, is_stopped = (
            _nodes(each, *stopping) - self._plan.stock_radios for each in (before, faults)
        )
        was_dark, is_dark = _nodes(before, FaultKind.POWER_CUT), _nodes(faults, FaultKind.POWER_CUT)
        for name in sorted(is_stopped - was_stopped):
            self._hosts[name].stop()
        for name in sorted(is_dark ^ was_dark):
            self._set_power(name, name in was_dark)
        for name in sorted(was_stopped - is_stopped):
            self._hosts[name].start()

    def _set_power(self, name: str, is_on: bool) -> None:
        radio = self._radios[name]
        if is_on:
            radio.boot(radio.settings)
        else:
            radio.switch_off()
        if host := self._hosts.get(name):
            # The two shifts add up to the length of the cut, which the node clock misses.
            now_s = self.air.timeline.now_s
            host.shift_clock(-now_s if is_on else now_s)
            host.backlog.clear()


def _nodes(faults: list[Fault], *kinds: FaultKind) -> set[str]:
    return {name for fault in faults if fault.kind in kinds for name in fault.nodes}


def _silences(fault: Fault, speaker: str, listener: str) -> bool:
    if fault.kind is FaultKind.PARTITION:
        return (speaker in fault.nodes) != (listener in fault.nodes)
    return fault.kind is FaultKind.DEAF and listener in fault.nodes
