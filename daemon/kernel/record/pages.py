"""Reads rows straight from the pages of a SQLite file that SQLite itself can no longer walk.

A table's leaf pages need no header, schema or parent to be read, so one lost page costs only its
own rows. The layout is that of https://www.sqlite.org/fileformat2.html. Nothing here can tell a
sound row from a damaged one, or say which table it is from.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

PAGE_BYTES = 4096

_TABLE_LEAF = 13
_MOST_LOCAL, _LEAST_LOCAL = PAGE_BYTES - 35, (PAGE_BYTES - 12) * 32 // 255 - 23
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_FLOAT, _FIRST_STRING = 7, 12
_LOG_HEAD_BYTES, _LOG_SALT = 32, slice(16, 24)
_FRAME_HEAD = struct.Struct(">II8s8x")  # the page's number, non-zero at a commit, the log's salt


class Row(NamedTuple):
    rowid: int
    values: list[Any]
    is_current: bool
    """False for one from an earlier version of its page."""


class _Place(NamedTuple):
    descriptor: int
    offset: int

    def read(self, count: int = PAGE_BYTES) -> bytes:
        try:
            return os.pread(self.descriptor, count, self.offset).ljust(count, b"\0")
        except OSError:  # A bad sector.
            return bytes(count)


def scattered_rows(database: Path) -> Iterator[Row]:
    """Every row that can be made out, in the file and in what its log has committed."""
    with _versions(database) as versions:
        current = dict(versions)
        for number, place in versions:
            if (page := place.read())[0] != _TABLE_LEAF:
                continue
            count = min(int.from_bytes(page[3:5]), (PAGE_BYTES - 8) // 2)
            for start in struct.unpack_from(f">{count}H", page, 8):
                with suppress(ValueError, LookupError, struct.error):
                    rowid, payload = _cell(page, start, current)
                    yield Row(rowid, _values(payload), current[number] == place)


def lacks_pages(database: Path, count: int) -> bool:
    """SQLite sees for itself that a file was cut short, but only if it has no log."""
    beyond = set(range(database.stat().st_size // PAGE_BYTES + 1, count + 1))
    if beyond:
        with _versions(database) as versions:
            beyond.difference_update(number for number, _ in versions)
    return bool(beyond)


@contextmanager
def _versions(database: Path) -> Iterator[list[tuple[int, _Place]]]:
    """Each page's number and place, the oldest version first."""
    with ExitStack() as files:
        versions: list[tuple[int, _Place]] = []
        for path, pages in ((database, _file_pages), (Path(f"{database}-wal"), _log_pages)):
            if path.exists():
                versions += pages(files.enter_context(path.open("rb")).fileno())
        yield versions


def _file_pages(descriptor: int) -> list[tuple[int, _Place]]:
    offsets = range(0, os.fstat(descriptor).st_size, PAGE_BYTES)
    return [(number, _Place(descriptor, offset)) for number, offset in enumerate(offsets, 1)]


def _log_pages(descriptor: int) -> list[tuple[int, _Place]]:
    """Unlike SQLite, it goes on past a frame whose checksum fails."""
    offsets = range(_LOG_HEAD_BYTES, os.fstat(descriptor).st_size, _FRAME_HEAD.size + PAGE_BYTES)
    heads = [_FRAME_HEAD.unpack(_Place(descriptor, at).read(_FRAME_HEAD.size)) for at in offsets]
    salts = [salt for number, _, salt in heads if number]
    # Frames with another salt are left from before the log last began anew.
    if (current := _Place(descriptor, 0).read()[_LOG_SALT]) not in salts:
        current = next((one for one, other in pairwise(salts) if one == other), current)
    committed: list[tuple[int, _Place]] = []
    pending = []
    for offset, (number, commits, salt) in zip(offsets, heads, strict=True):
        if number and salt == current:
            pending.append((number, _Place(descriptor, offset + _FRAME_HEAD.size)))
            if commits:
                committed += pending
                pending.clear()
    return committed


def _cell(page: bytes, at: int, pages: dict[int, _Place]) -> tuple[int, bytes]:
    size, at = _varint(page, at)
    rowid, at = _varint(page, at)
    if size <= _MOST_LOCAL:
        return rowid, page[at : at + size]
    local = _LEAST_LOCAL + (size - _LEAST_LOCAL) % (PAGE_BYTES - 4)
    local = local if local <= _MOST_LOCAL else _LEAST_LOCAL
    payload, link, seen = bytearray(page[at : at + local]), page[at + local :], set()
    while len(payload) < size:
        if (number := int.from_bytes(link[:4])) in seen:
            raise ValueError("its pages form a ring")
        seen.add(number)
        link = pages[number].read()
        payload += link[4:]
    return rowid, bytes(payload[:size])


def _values(payload: bytes) -> list[Any]:
    head_bytes, at = _varint(payload, 0)
    values: list[Any] = []
    start = head_bytes
    while at < head_bytes:
        kind, at = _varint(payload, at)
        if kind in _CONSTANTS:
            values.append(_CONSTANTS[kind])
        elif kind == _FLOAT:
            values += struct.unpack_from(">d", payload, start)
            start += 8
        else:
            size = (kind - _FIRST_STRING) // 2 if kind >= _FIRST_STRING else _INTEGER_BYTES[kind]
            raw, start = payload[start : start + size], start + size
            if kind < _FIRST_STRING:
                values.append(int.from_bytes(raw, signed=True))
            else:
                values.append(raw.decode() if kind % 2 else raw)
    if start != len(payload):
        raise ValueError("its values do not fill it")
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends. SQLite's longest form, of nine bytes, never occurs here."""
    number = 0
    for end in range(at, at + 8):
        number = number << 7 | data[end] & 127
        if data[end] < 128:
            return number, end + 1
    raise ValueError("that is no number")
