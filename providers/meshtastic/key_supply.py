"""Gives a radio the commands that keep the pinned keys in its table, whenever some are due."""

from collections.abc import Awaitable, Callable
from typing import NoReturn

import trio

from ..contract.links import NotSent
from ..contract.texts import PinnedKeys
from .configuration import Configuration
from .key_places import Places
from .node_table import NodeTable
from .session import Session
from .table_size import SizeGauge

_RETRY_S = 60


class KeySupply:
    def __init__(self) -> None:
        self._keys = PinnedKeys()
        self._places = Places(trio.current_time)
        self._table: NodeTable | None = None
        self._gauge: SizeGauge | None = None
        self._due = trio.Event()

    def pin(self, keys: PinnedKeys) -> None:
        self._keys = keys
        if self._table:
            self._table.pin(keys)

    def read_table(self, configuration: Configuration) -> NodeTable:
        """After each handshake."""
        self._table = NodeTable(configuration, self._places, on_due=lambda: self._due.set())
        self._table.pin(self._keys)
        self._gauge = SizeGauge(configuration, earlier=self._gauge)
        return self._table

    async def run(self, take_turn: Callable[[], Awaitable[None]]) -> NoReturn:
        """`take_turn` calls `deliver` once the radio is free, or raises `NotSent`."""
        while True:
            await self._due.wait()
            self._due = trio.Event()
            try:
                await take_turn()
            except NotSent:
                with trio.move_on_after(_RETRY_S):
                    await self._due.wait()
                self._due.set()

    async def deliver(self, session: Session, address: int) -> None:
        table, gauge = self._table, self._gauge
        assert table and gauge, "only a radio that has shaken hands is given commands"
        if size := await gauge.find_shortfall(session, address, table.needed_size(), table.forget):
            table.shrink(size)
        for command in table.commands():
            await session.instruct(address, command)
