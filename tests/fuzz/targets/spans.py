"""Exports of the record, as they are and signed anew: a stranger can sign whatever they like."""

import io
import json
import struct
import zlib
from base64 import b64decode
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import cbor2

from tests.daemon.helpers import World
from tests.fuzz.trees import reshaped_cbor
from waypost.mesh import Identity
from waypost.providers.contract.errors import Refusal
from waypost.tools.cli import record_spans

RAW, SIGNED = b"r", b"s"
_MAGIC, _SIGNER = b"waypost span", Identity(bytes(32))
_BODY = slice(len(_MAGIC) + 37, -64)
_FOLDER = TemporaryDirectory()
_PATH = Path(_FOLDER.name, "export.span")
_OUTPUT = io.StringIO()  # Click never frees a stream that it has written to.


def seeds():
    with TemporaryDirectory() as folder:
        world = World(Path(folder))
        ana, ben = world.team("Ana", "Ben")
        ana.send("Ben", "the north gate is open")
        ben.send("Ana", "спасибо")
        world.meet(ana, ben, for_s=300)
        for after in range(0, ana.core.record.length, 4):
            answer = ana.call("record.export", after=after, until=after + 4, with_text=True)
            yield RAW + (span := b64decode(answer["span"]))
            yield SIGNED + zlib.decompress(span[_BODY])
        world.stop()


def reshape(data, random):
    """An event's last column is CBOR too."""
    if random.random() < 1 / 2:
        return data[:1] + reshaped_cbor(data[1:], random)
    previous, rows, content = cbor2.loads(data[1:])
    row = random.choice(rows)
    row[-1] = reshaped_cbor(row[-1], random)
    return data[:1] + cbor2.dumps([previous, rows, random.choice([content, {}])])


def check(data):
    _PATH.write_bytes(_signed(data[1:]) if data[:1] == SIGNED else data[1:])
    try:
        found = json.loads(_listing(as_json=True))
    except Refusal:
        return
    assert "are whole" in _listing(as_json=False)
    assert [each["seq"] for each in found["events"]] == [*range(found["first"], found["last"] + 1)]
    json.dumps(found, allow_nan=False)


def _signed(body):
    packed = zlib.compress(body)
    signed = struct.pack(">B32sI", 1, bytes.fromhex(_SIGNER.key), len(packed)) + packed
    return _MAGIC + signed + _SIGNER.sign(_MAGIC, signed)


def _listing(as_json):
    _OUTPUT.truncate(_OUTPUT.seek(0))
    with redirect_stdout(_OUTPUT):
        record_spans.check.callback([_PATH], card=None, is_listed=True, as_json=as_json)
    return _OUTPUT.getvalue()
