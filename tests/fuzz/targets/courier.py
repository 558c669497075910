"""A courier's file, as it is and with every checksum made good, and then its frames."""

import base64
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

from tests.fuzz.engines import frames_of_the_day, scene
from waypost.providers.contract.errors import Refusal
from waypost.providers.courier import Bag, read_satchel, write_satchel

RAW, SUMMED = b"r", b"s"
_FOLDER = TemporaryDirectory()
_PATH = Path(_FOLDER.name, "mail.txt")


def seeds():
    for air in scene(), frames_of_the_day()[1]:
        bags = {
            each.key[:16]: Bag.of(
                [base64.b64encode(f).decode() for f in each.engine.pack_for_courier(air.now)]
            )
            for each in air.stations
        }
        write_satchel(_PATH, bags)
        yield RAW + _PATH.read_bytes()
        yield SUMMED + b"\n".join(line[:-9] for line in _PATH.read_bytes().splitlines())


def check(data):
    content = data[1:]
    if data[:1] == SUMMED:
        content = b"".join(b"%s %08x\n" % (line, crc32(line)) for line in content.split(b"\n"))
    _PATH.write_bytes(content)
    try:
        bags = read_satchel(_PATH).bags
    except Refusal:
        return
    frames = []
    for bag in bags.values():
        lost = sum(last - first + 1 for first, last in bag.gaps())
        assert lost + len(bag.frames) == bag.count
        for frame in bag.frames.values():
            with suppress(ValueError):
                frames.append(base64.b64decode(frame, validate=True))
    if crc32(data) % 16 == 0:  # Each write waits for the disk.
        write_satchel(_PATH, bags)
        assert read_satchel(_PATH).bags == bags
    if frames:
        ana = scene().stations[0]
        ana.engine.unpack_from_courier(ana.now, frames)
        ana.poll()
        ana.restart()
