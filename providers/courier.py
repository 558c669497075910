"""The file that a courier carries: one bag of frames for each hub that has written to it.

It is lines of ASCII, each with its own checksum and its own place, so that damage spoils only the
lines that it touches, and what is missing can be named:

    waypost-courier VERSION HUB=COUNT ... CRC
    HUB NUMBER COUNT BASE64 CRC
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from zlib import crc32

from .contract.errors import Refusal
from .files import replacing

HUB_LETTERS = 16
"""A hub is known by this much of its public key, in hex."""
MAX_FILE_BYTES = 64 << 20
"""A full relay's bag takes about 12 MiB."""
MAX_FRAMES_A_CALL = 1000
"""Keeps the daemon's turns short while it unpacks."""
_VERSION = 1
_HUB = rb"([0-9a-f]{%d})" % HUB_LETTERS
_CONTENTS = re.compile(rb"waypost-courier (\d{1,7})([ -~]*) [0-9a-f]{8}")
_LISTED = re.compile(_HUB + rb"=(\d{1,7})")
_ITEM = re.compile(_HUB + rb" (\d{1,7}) (\d{1,7}) ([A-Za-z0-9+/=]{1,65536}) [0-9a-f]{8}")


@dataclass(slots=True)
class Bag:
    count: int
    """How many frames its hub put in."""
    frames: dict[int, str] = field(default_factory=dict)
    """Those that are whole, in base64, by their number from 1."""

    @classmethod
    def of(cls, frames: Sequence[str]) -> "Bag":
        return cls(len(frames), dict(enumerate(frames, 1)))

    def gaps(self) -> list[tuple[int, int]]:
        """The first and last number of each run that was lost."""
        numbers = pairwise([0, *sorted(self.frames), self.count + 1])
        return [(before + 1, after - 1) for before, after in numbers if after - before > 1]


@dataclass(slots=True)
class Satchel:
    bags: dict[str, Bag] = field(default_factory=dict)
    lists_its_bags: bool = True
    """If not, the first line is damaged, and a whole bag may be lost unnoticed."""


def read_satchel(path: Path) -> Satchel:
    """All that is whole. Refuses only a file in which nothing is."""
    if path.exists() and not path.is_file():
        raise Refusal("not_a_file", f"{path} is not a file; name one, such as /media/usb/mail.txt")
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise _too_big(path)
    listed = _read_contents(path, content)
    satchel = Satchel(listed or {}, listed is not None)
    for item in filter(_is_whole, _ITEM.finditer(content)):
        hub, number, count, frame = (part.decode() for part in item.groups())
        bag = satchel.bags.setdefault(hub, Bag(int(count)))
        if 0 < int(number) <= bag.count:
            bag.frames[int(number)] = frame
    if listed is None and not satchel.bags:
        raise Refusal(
            "not_a_courier_file",
            f"{path} is not a courier file, or nothing in it is whole; export to a new file",
        )
    return satchel


def write_satchel(path: Path, bags: Mapping[str, Bag]) -> None:
    """Whole or not at all, and on the stick by the time that this returns."""
    content = b"".join(b"%s %08x\n" % (line, crc32(line)) for line in map(str.encode, _lines(bags)))
    if len(content) > MAX_FILE_BYTES:
        raise _too_big(path)
    with replacing(path.resolve()) as file:
        file.write(content)


def _lines(bags: Mapping[str, Bag]) -> Iterator[str]:
    yield f"waypost-courier {_VERSION}" + "".join(f" {h}={bag.count}" for h, bag in bags.items())
    for hub, bag in bags.items():
        for number, frame in bag.frames.items():
            yield f"{hub} {number} {bag.count} {frame}"


def _read_contents(path: Path, content: bytes) -> dict[str, Bag] | None:
    first_line = content[: 1 << 16].removeprefix(b"\xef\xbb\xbf").lstrip()
    if not (line := _CONTENTS.match(first_line)) or not _is_whole(line):
        return None
    if int(line[1]) != _VERSION:
        raise Refusal("newer_file", f"{path} was written by a newer Waypost; upgrade to open it")
    return {hub.decode(): Bag(int(count)) for hub, count in _LISTED.findall(line[2])}


def _is_whole(line: re.Match[bytes]) -> bool:
    text, _, checksum = line[0].rpartition(b" ")
    return crc32(text) == int(checksum, 16)


def _too_big(path: Path) -> Refusal:
    return Refusal(
        "too_large",
        f"a courier file holds {MAX_FILE_BYTES >> 20} MiB, too little for {path}; use another",
    )
