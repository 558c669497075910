"""Polls files and the host, and follows topics, for the sensors that the core has at the moment."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import trio

from ...providers.contract.errors import Refusal
from ...providers.sensors import host
from ...providers.sensors.payloads import is_from, pick
from ..core import Core
from ..shell.turns import Turns
from . import Observation, Sensor, Source
from .energy import Work
from .service import Sensing

if TYPE_CHECKING:
    from ...providers.mqtt.broker import Message

# After a turn that failed, as on a full disk.
_RETRY_S = 30.0

Group = tuple[Sensor, ...]
"""One topic's sensor, or all the sensors that are polled equally often, and so at one time."""


class SourceReader:
    def __init__(self, turns: Turns, credentials: Mapping[str, bytes]) -> None:
        self._turns = turns
        self._credentials = credentials

    async def run(self) -> NoReturn:
        running: dict[Group, trio.CancelScope] = {}
        token = trio.lowlevel.current_trio_token()
        async with trio.open_nursery() as nursery:
            while True:
                changed = trio.Event()
                try:
                    groups = await self._turns.call(
                        partial(_watch, partial(token.run_sync_soon, changed.set))
                    )
                except Refusal:
                    await trio.sleep(_RETRY_S)
                    continue
                for group in running.keys() - groups:
                    running.pop(group).cancel()
                for group in groups - running.keys():
                    running[group] = trio.CancelScope()
                    nursery.start_soon(self._read_group, group, running[group])
                await changed.wait()

    async def _read_group(self, group: Group, scope: trio.CancelScope) -> None:
        with scope:
            if every_s := group[0].every_s:
                await self._poll(group, every_s)
            await self._follow(group[0])

    async def _poll(self, group: Group, every_s: float) -> NoReturn:
        resting = False
        while True:
            due = [sensor for sensor in group if sensor.battery or not resting]
            seen = await trio.to_thread.run_sync(_read_all, due, abandon_on_cancel=True)
            with suppress(Refusal):  # The turn failed, and has logged why.
                resting = await self._turns.call(partial(_take, group, seen))
            await trio.sleep(every_s)

    async def _follow(self, sensor: Sensor) -> NoReturn:
        from ...providers.mqtt import subscribe

        async def take(message: "Message") -> None:
            if not is_from(message.payload, sensor.where):
                return
            try:
                found = pick(message.payload, sensor.field)
            except Refusal as refusal:
                found = refusal
            seen = Observation(sensor, found, age_s=None if message.is_retained else 0.0)
            await self._turns.submit(lambda core: core[Sensing].sensors.observe(seen))

        async def note(problem: str) -> None:
            await self._turns.submit(
                lambda core: core[Sensing].sensors.note_problem(sensor, problem)
            )

        await subscribe(sensor.address, sensor.topic, self._credentials, take, note)


def _watch(on_change: Callable[[], object], core: Core) -> set[Group]:
    core[Sensing].sensors.on_change = on_change
    polled = defaultdict(list)
    for sensor in core[Sensing].sensors:
        if sensor.source.is_polled:
            polled[sensor.every_s].append(sensor)
    followed = {(sensor,) for sensor in core[Sensing].sensors if sensor.source is Source.MQTT}
    return {*followed, *map(tuple, polled.values())}


def _take(group: Group, seen: list[Observation], core: Core) -> bool:
    """Returns whether to read nothing but the battery next time."""
    pause = core[Sensing].energy.paused(Work.BACKGROUND)
    for sensor in group:
        core[Sensing].sensors.note_problem(sensor, pause or "")
    for observation in seen:
        core[Sensing].sensors.observe(observation)
    return bool(pause)


def _read_all(sensors: list[Sensor]) -> list[Observation]:
    return [_read(sensor) for sensor in sensors]


def _read(sensor: Sensor) -> Observation:
    try:
        if sensor.source is Source.FILE:
            content, age_s = host.read_file(Path(sensor.address))
            return Observation(sensor, pick(content, sensor.field), age_s)
        measure = host.battery_percent if sensor.address == "battery" else host.temperature_c
        return Observation(sensor, measure())
    except Refusal as refusal:
        return Observation(sensor, refusal)
