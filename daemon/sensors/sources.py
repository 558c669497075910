"""Polls files and the host, and follows topics, for the sensors that the core has at the moment."""

from collections import defaultdict
from collections.abc import Mapping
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

Group = tuple[Sensor, ...]
"""One topic's sensor, or all the sensors that are polled equally often, and so at one time."""


class SourceReader:
    """After each turn it starts or stops a task for each group that has come or gone."""

    def __init__(
        self, nursery: trio.Nursery, turns: Turns, credentials: Mapping[str, bytes]
    ) -> None:
        self._nursery, self._turns, self._credentials = nursery, turns, credentials
        self._sensors: list[Sensor] = []
        self._running: dict[Group, trio.CancelScope] = {}
        turns.after_turn.append(self._match)

    def _match(self, core: Core) -> None:
        if (sensors := [*core[Sensing].sensors]) != self._sensors:
            self._sensors, groups = sensors, _grouped(sensors)
            for group in self._running.keys() - groups:
                self._running.pop(group).cancel()
            for group in groups - self._running.keys():
                self._running[group] = trio.CancelScope()
                self._nursery.start_soon(self._read_group, group, self._running[group])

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


def _grouped(sensors: list[Sensor]) -> set[Group]:
    polled = defaultdict(list)
    for sensor in sensors:
        if sensor.source.is_polled:
            polled[sensor.every_s].append(sensor)
    followed = {(sensor,) for sensor in sensors if sensor.source is Source.MQTT}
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
