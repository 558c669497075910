"""Erases the workspaces that belong to no instance: those of deleted ones, and spare ones."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...kernel.authority import OWNER
from ...kernel.record import Record
from ...kernel.slices import Slices
from ...kernel.words.ids import new_id
from .workspace import Workspace

_ENTRIES_A_SLICE = 300
_BYTES_A_SLICE = 8 << 20
_BETWEEN_SLICES_S = 0.25


class Leftovers:
    def __init__(self, record: Record) -> None:
        self._record = record
        # A package's name, under which its agent's stored inputs are kept, begins with @.
        query = """SELECT DISTINCT keeper FROM entries
            WHERE keeper NOT GLOB '@*' AND keeper NOT IN (SELECT id FROM instances)"""
        self.keepers = {keeper for (keeper,) in record.rows(query)}
        """Of those workspaces."""
        self._due_at = 0.0

    @contextmanager
    def spare(self, principal: str) -> Iterator[Workspace]:
        """A workspace of no instance, to fill and swap in. What it holds afterwards is erased."""
        workspace = Workspace(self._record, new_id(), principal)
        try:
            yield workspace
        finally:
            self.keepers.add(workspace.keeper)

    def erase(self) -> Slices[None]:
        while self.keepers:
            self._erase_some()
            yield None

    def wake_at(self) -> float | None:
        return self._due_at if self.keepers else None

    def advance(self) -> None:
        if self.keepers and self._record.clock.now() >= self._due_at:
            self._erase_some()

    def _erase_some(self) -> None:
        self._due_at = self._record.clock.now() + _BETWEEN_SLICES_S
        workspace = Workspace(self._record, keeper := min(self.keepers), OWNER.principal)
        query = "SELECT id, size FROM entries WHERE keeper = ? LIMIT ?"
        entries, size = [], 0
        for row in list(self._record.rows(query, keeper, _ENTRIES_A_SLICE)):
            entries.append(workspace.by_id(row["id"]))
            if (size := size + row["size"]) >= _BYTES_A_SLICE:
                break
        workspace.drop(entries)
        if not entries:
            self.keepers.remove(keeper)
