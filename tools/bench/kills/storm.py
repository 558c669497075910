"""Kills a sender, a relay and a recipient in turn, while they talk over lossy radios.

The seed fixes the requests, the victims and the kinds of moment. The host's timing does the rest.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from random import Random
from string import ascii_letters

import trio

from ...stage import Daemon, Stage, open_stage
from .audit import Decision, Evidence, Kind
from .phoenix import Phoenix
from .traffic import Request, Traffic

_LOSS = 0.1
_TEXT_BYTES = (20, 20, 80, 150, 600)
# A turn and its sync take a few milliseconds, and these kills aim inside one.
_MEAN_LAG_S = 0.004
_LONGEST_WAIT_S = 1.5
_POLL_S = 0.002
_PATIENCE_S = 120
_SETTLE_S = 900
_MIX = {
    (Kind.MESSAGE, Decision.NOT_NEEDED): 8,
    (Kind.MESSAGE, Decision.APPROVED): 4,
    (Kind.MESSAGE, Decision.DENIED): 1,
    (Kind.REMINDER, Decision.APPROVED): 3,
    (Kind.PUMP, Decision.APPROVED): 2,
}


class Moment(StrEnum):
    STARTING = "while starting"
    ASKED = "during a request"
    ANSWERED = "just after its answer"
    HEARD = "as a frame ends"
    PUMPED = "just after an outside effect"
    ANY = "at any time"


@dataclass(slots=True)
class Storm:
    seed: int
    kills: int
    cast: type[Phoenix] = Phoenix
    moments: Counter[Moment] = field(default_factory=Counter)
    cut_off: int = 0

    async def blow(self, folder: Path) -> Evidence:
        async with open_stage(
            folder, self.cast, preset="SHORT_TURBO", region="US", seed=self.seed
        ) as stage:
            ana, relay, ben = await stage.team("Ana", "Relay", "Ben")
            traffic = Traffic(ana, relay, ben, folder / "pump.log")
            await traffic.prepare(pump_at=ana)
            stage.radios.air.loss = _LOSS
            async with trio.open_nursery() as nursery:
                killer = _Killer(self, stage, traffic, nursery)
                while self.moments.total() < self.kills:
                    await killer.take_round()
            self.cut_off = traffic.cut_off
            await _settle(stage, traffic)
            return await traffic.evidence()


class _Killer:
    def __init__(self, storm: Storm, stage: Stage, traffic: Traffic, nursery: trio.Nursery) -> None:
        self._storm = storm
        self._stage = stage
        self._traffic = traffic
        self._nursery = nursery
        self._random = Random(storm.seed)
        self._rounds = 0
        self._opening_s = 0.0
        """How long the last start took, until its link was up."""

    async def take_round(self) -> None:
        """One request and one kill, and at times a second kill as the victim starts again."""
        random = self._random
        self._rounds += 1
        self._move_relay()
        request = self._request()
        self._nursery.start_soon(self._traffic.ask, request)
        moments = [Moment.ASKED, Moment.ANSWERED, Moment.HEARD, Moment.HEARD, Moment.ANY]
        if request.kind is Kind.PUMP:
            moments = [Moment.ASKED, Moment.PUMPED, Moment.ANSWERED, Moment.ANSWERED]
        moment = random.choice(moments)
        is_aimed = moment not in (Moment.HEARD, Moment.ANY)
        victim = request.node if is_aimed else random.choice(self._stage.daemons)
        await self._await(moment, request)
        await self._kill(victim, moment)
        while random.random() < 0.15 and self._storm.moments.total() < self._storm.kills:
            await victim.launch()
            await trio.sleep(random.random() * self._opening_s)
            await self._kill(victim, Moment.STARTING)
        await victim.launch()
        launched_at = trio.current_time()
        with trio.fail_after(_PATIENCE_S):
            await victim.answers()
            await victim.links_are("up")
        self._opening_s = trio.current_time() - launched_at

    def _move_relay(self) -> None:
        """Mostly it has only one of the others in range, so that mail needs its custody."""
        ana, relay, ben = self._stage.daemons
        if self._rounds % 3 == 1:
            near = self._random.choice([[ana], [ben], [ana], [ben], [ana, ben]])
            for end in (ana, ben):
                (self._stage.meet if end in near else self._stage.part)(relay, end)
            self._stage.radios[relay.name].send_position()

    def _request(self) -> Request:
        ana, _, ben = self._stage.daemons
        random = self._random
        [(kind, decision)] = random.choices([*_MIX], [*_MIX.values()])
        node = ana if kind is Kind.PUMP else random.choice([ana, ben])
        filling = "".join(random.choices(ascii_letters, k=random.choice(_TEXT_BYTES)))
        return Request(node, kind, f"{self._rounds} {filling}", decision)

    async def _await(self, moment: Moment, request: Request) -> None:
        lag_s, any_s = self._random.expovariate(1 / _MEAN_LAG_S), self._random.random()
        match moment:
            case Moment.ASKED:
                await request.calling.wait()
            case Moment.ANSWERED:
                await request.answered.wait()
            case Moment.PUMPED:
                with trio.move_on_after(_PATIENCE_S):
                    await _until(lambda: self._traffic.has_pumped(request))
            case Moment.HEARD:
                await trio.sleep(any_s * _LONGEST_WAIT_S / 2)
                with trio.move_on_after(_LONGEST_WAIT_S):
                    await self._frame_ends()
            case _:
                await trio.sleep(any_s * _LONGEST_WAIT_S)
        await trio.sleep(lag_s)

    async def _frame_ends(self) -> None:
        log = self._stage.radios.log
        count = len(log)
        await _until(lambda: len(log) > count)
        await trio.sleep(log[-1].airtime_s)

    async def _kill(self, victim: Daemon, moment: Moment) -> None:
        assert isinstance(victim, Phoenix)
        await victim.crash()
        self._storm.moments[moment] += 1


async def _settle(stage: Stage, traffic: Traffic) -> None:
    """All come into range, where their radios send positions now and then. The loss stays."""
    ana, relay, ben = stage.daemons
    with trio.move_on_after(_SETTLE_S):
        while not await traffic.is_settled():
            for pair in ((ana, relay), (relay, ben), (ben, ana)):
                stage.meet(*pair)
                await trio.sleep(1)


async def _until(check: Callable[[], bool]) -> None:
    while not check():
        await trio.sleep(_POLL_S)
