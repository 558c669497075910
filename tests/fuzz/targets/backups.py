"""A backup as far as it is read before anything is written: its gzip, its tar and its manifest."""

import gzip
import json
import tarfile
from contextlib import suppress
from dataclasses import asdict

from tests.daemon.upkeep.recovery.helpers import named, tarred
from tests.fuzz.trees import reshaped_json
from waypost.daemon.upkeep.recovery import backup
from waypost.providers.contract.errors import Refusal

RAW, TAR, MANIFEST = b"r", b"t", b"m"
_PARTS = {"config.toml": b"name = 'Ana'", "record-archive/000000000001.span": b"waypost span"}


def seeds():
    text = json.dumps(asdict(backup.Manifest(backup.VERSION, "Ana", "ab", 1e9, 3, "cd"))).encode()
    yield from (MANIFEST + text, TAR + _tar(text), RAW + gzip.compress(_tar(text)))
    for form in tarfile.PAX_FORMAT, tarfile.GNU_FORMAT:
        yield TAR + _tar(text, {"k" * 100 + ".pem": b"a name too long for one header"}, form)


def reshape(data, random):
    return data[:1] + reshaped_json(data[1:], random)


def check(data):
    layer, content = data[:1], data[1:]
    if layer in (TAR, MANIFEST):
        content = gzip.compress(_tar(content) if layer == MANIFEST else _summed(content), 1)
    with suppress(Refusal):
        json.dumps(asdict(backup.check(named(content), None)), allow_nan=False)


def _tar(manifest, parts=_PARTS, form=tarfile.PAX_FORMAT):
    tar = tarred({"waypost-backup.json": manifest} | parts, form)
    return tar.rstrip(b"\0") + bytes(3 * tarfile.BLOCKSIZE)


def _summed(tar):
    """With each header's checksum made good."""
    blocks = [tar[at : at + tarfile.BLOCKSIZE] for at in range(0, len(tar), tarfile.BLOCKSIZE)]
    return b"".join(
        block[:148] + b"%06o\0 " % sum(block[:148] + b" " * 8 + block[156:]) + block[156:]
        if block[257:262] == b"ustar"
        else block
        for block in blocks
    )
