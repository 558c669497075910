"""Plain data that remembers where it was written, so that a fault in it can name its line."""

from collections.abc import Callable
from typing import Any

from ...providers.contract.errors import Refusal
from ..wording import Path, dotted, one_line

MAX_SOURCE_CHARS = 4 << 20
"""Blocks spell an expression at some thirty times its length. The data has the source's limits."""


class Placed(dict[str, Any]):
    def __init__(self, offset: int) -> None:
        self.offset = offset
        self.offsets: dict[str, int] = {}

    def put(self, key: str, value: Any, offset: int) -> None:
        if key in self:
            raise Mistake(offset, f"{key[:40]!r} is given twice; keep one of the two")
        self[key], self.offsets[key] = value, offset


class Mistake(Exception):
    """In the notation itself, at this offset in the text."""

    def __init__(self, offset: int, problem: str) -> None:
        super().__init__(problem)
        self.offset = offset


class Written:
    def __init__(self, source: str, origin: str, read: Callable[[str, str], Placed]) -> None:
        self._source, self._origin = source, origin
        if len(source) > MAX_SOURCE_CHARS:
            raise self._refusal(
                0, f"the app is larger than {MAX_SOURCE_CHARS >> 20} MiB; shorten it"
            )
        try:
            self.data = read(source, origin)
        except Mistake as mistake:
            raise self._refusal(mistake.offset, str(mistake)) from None

    def refusal(self, path: Path, problem: str) -> Refusal:
        """Blame the field at `path`, on its own line or else on that of its nearest parent."""
        part: Any = self.data
        offset = part.offset
        for step in path:
            if isinstance(part, Placed) and str(step) in part:
                offset, part = part.offsets.get(str(step), offset), part[str(step)]
            elif isinstance(part, list) and isinstance(step, int) and step < len(part):
                part = part[step]
                offset = part.offset if isinstance(part, Placed) else offset
            else:
                break
        return self._refusal(offset, f"{dotted(path)}: {problem}")

    def _refusal(self, offset: int, problem: str) -> Refusal:
        line = self._source.count("\n", 0, offset) + 1
        return Refusal("invalid_manifest", one_line(f"{self._origin}:{line}: {problem}"))
