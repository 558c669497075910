"""A backup: a home's files as they stood at one moment, in a gzipped tar after a manifest."""

import gzip
import io
import json
import re
import shutil
import sqlite3
import tarfile
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any, BinaryIO

from ....providers.contract.errors import Refusal
from ...core import all_views
from ...kernel.home import Home
from ...kernel.record import Record
from ...kernel.record.archive import archive_folder
from ...kernel.record.damage import Damaged, Witness, check_file, is_blank, is_damage, open_to_read
from ...kernel.record.verify import verify
from ...kernel.secret_store import read_identity
from ...shell.host_time import read_host_time
from .passphrase import MAGIC, Sealing, Unsealing
from .swap import draft

VERSION = 1

_MANIFEST = "waypost-backup.json"
_MAX_MANIFEST_BYTES = 4096
# For what the daemon writes meanwhile.
_SPARE_BYTES = 4 << 20
_PART = re.compile(
    r"config\.toml|secrets\.cbor|record\.db|record-archive/\d{12}\.span|\w[\w.-]{0,99}\.(pem|crt|key)"
)
_UNREADABLE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, RecursionError)


@dataclass(frozen=True, slots=True)
class Manifest:
    """The first file in a backup, which says whose it is and how long its record."""

    version: int
    name: str
    key: str
    made_at: float
    events: int
    hash: str


def pack(home: Home, name: str, file: BinaryIO, passphrase: str | None) -> Manifest:
    """It reads the record beside a daemon, if one runs, and so keeps no mail waiting."""
    _require_room(home)
    written = Witness(home.head).length
    with draft(home, "backup") as copy, _naming_faults():
        copy.write(copy.secrets, home.secrets.read_bytes())
        copy.write(copy.record, b"")
        if not is_blank(home.record):
            _copy(home.record, copy.record)
        check_file(copy.record, written)
        manifest = Manifest(VERSION, name, *_examined(copy))
        with ExitStack() as layers:
            sink: Any = layers.enter_context(Sealing(file, passphrase)) if passphrase else file
            sink = layers.enter_context(gzip.GzipFile("", "wb", compresslevel=1, fileobj=sink))
            tar = layers.enter_context(tarfile.open(fileobj=sink, mode="w|"))
            _add(tar, _MANIFEST, io.BytesIO(json.dumps(asdict(manifest)).encode()))
            for part in _parts(home):
                path = (copy.path if (copy.path / part).exists() else home.path) / part
                # The daemon deletes the oldest of the archive whenever it needs the room.
                with suppress(FileNotFoundError), path.open("rb") as content:
                    _add(tar, part, content)
    return manifest


def check(file: BinaryIO, passphrase: str | None) -> Manifest:
    """Reads it to its end, where its checksum is, and writes nothing."""
    with _opened(file, passphrase) as (manifest, parts):
        for _ in parts:
            pass
    return manifest


def unpack(file: BinaryIO, passphrase: str | None, into: Home) -> Manifest:
    (archive := archive_folder(into.record)).mkdir(mode=0o700)
    with _opened(file, passphrase) as (manifest, parts):
        for part, content in parts:
            if part.size > (free := shutil.disk_usage(into.path).free):
                raise Refusal(
                    "storage_failed",
                    f"{part.name} takes {part.size >> 20} MiB and {free >> 20} are free; make room",
                )
            (into.path / part.name).touch(mode=0o600)
            with (into.path / part.name).open("wb") as copy:
                shutil.copyfileobj(content, copy)
    if not all(path.exists() for path in (into.config, into.secrets, into.record)):
        raise _invalid(file, "it lacks the key, the settings or the record")
    try:
        with _naming_faults():
            key, _, events, head = _examined(into)
    except Refusal as refusal:
        if refusal.code == "storage_failed":
            raise
        if refusal.code == "newer_record":
            raise _newer(file) from None
        raise _invalid(file, "its key or its record does not verify") from None
    if (key, events, head) != (manifest.key, manifest.events, manifest.hash):
        raise _invalid(file, "it does not hold what its manifest says")
    # A file that was archived after the record was copied does not belong to that copy.
    with closing(_record(into)) as record:
        for path in archive.iterdir():
            if int(path.stem) > record.checkpoints.current().archived:
                path.unlink()
    return manifest


def is_sealed(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(len(MAGIC)) == MAGIC


def is_backup(file: BinaryIO) -> bool:
    """Judged by its first bytes alone."""
    if is_sealed(file):
        return True
    file.seek(0)
    with suppress(*_UNREADABLE):
        return gzip.GzipFile(fileobj=file).read(len(_MANIFEST)) == _MANIFEST.encode()
    return False


def _parts(home: Home) -> list[str]:
    paths = {home.record, *home.path.glob("*"), *archive_folder(home.record).glob("*")}
    names = (str(path.relative_to(home.path)) for path in paths)
    return sorted(filter(_PART.fullmatch, names))


def _require_room(home: Home) -> None:
    """A copy that filled the disk would stop the daemon's mail, and then fail all the same."""
    if fault := home.write_fault():
        move = f"to leave that disk, stop the node and copy {home.path} with `cp -a`"
        raise Refusal("storage_failed", f"no backup was made: {fault}; {move}")
    size = sum(path.stat().st_size for path in home.path.glob(f"{home.record.name}*"))
    if (needed := size + _SPARE_BYTES) > (free := shutil.disk_usage(home.path).free):
        raise Refusal(
            "storage_failed",
            f"a backup needs {needed >> 20} MiB in the home, and {free >> 20} are free; make room",
        )


def _copy(record: Path, target: Path) -> None:
    """In one step, and so from one transaction."""
    with closing(open_to_read(record)) as source, closing(sqlite3.connect(target)) as copy:
        source.backup(copy)


@contextmanager
def _naming_faults() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if is_damage(error):
            raise Damaged.by(error) from None
        mend = "the node's disk needs room for one"
        raise Refusal(
            "storage_failed", f"no copy of the record was made ({error}); {mend}"
        ) from None


def _record(home: Home) -> Record:
    return Record(home.record, all_views(), read_host_time)


def _examined(home: Home) -> tuple[str, float, int, str]:
    """Its key, the date, and the length and hash of its record. Raises `Refusal`."""
    key = read_identity(home).key
    with closing(_record(home)) as record:
        return key, record.clock.wall(), record.length, verify(record, key)


def _add(tar: tarfile.TarFile, name: str, content: IO[bytes]) -> None:
    part = tarfile.TarInfo(name)
    part.mode, part.mtime, part.size = 0o600, int(time.time()), content.seek(0, io.SEEK_END)
    content.seek(0)
    tar.addfile(part, content)


_Parts = Iterator[tuple[tarfile.TarInfo, IO[bytes]]]


@contextmanager
def _opened(file: BinaryIO, passphrase: str | None) -> Iterator[tuple[Manifest, _Parts]]:
    if not is_backup(file):
        raise _invalid(file, "it is not from `waypost backup`")
    needs_passphrase = is_sealed(file)
    file.seek(0)
    source: Any = Unsealing(file, passphrase or "") if needs_passphrase else file
    try:
        with gzip.GzipFile(mode="rb", fileobj=source) as unzipped:
            with tarfile.open(fileobj=unzipped, mode="r|") as tar:
                parts = _files(tar)
                yield _manifest(file, next(parts)[1].read(_MAX_MANIFEST_BYTES)), parts
            while unzipped.read(tarfile.RECORDSIZE):
                pass
    except _UNREADABLE as error:
        raise _invalid(file, f"it is damaged or cut short ({error})") from None


def _files(tar: tarfile.TarFile) -> _Parts:
    for place, part in enumerate(tar):
        is_known = _PART.fullmatch(part.name) if place else part.name == _MANIFEST
        if not (is_known and part.isreg() and (content := tar.extractfile(part))):
            raise ValueError(f"{part.name[:100]!r} is no part of a node")
        yield part, content


def _manifest(file: BinaryIO, text: bytes) -> Manifest:
    match json.loads(text):
        case {"version": int(version)} if version > VERSION:
            raise _newer(file)
        case {
            "name": str(name),
            "key": str(key),
            "made_at": float(made_at),
            "events": int(events),
            "hash": str(head),
        } if 0 <= made_at < 1 << 36:
            return Manifest(VERSION, name, key, made_at, events, head)
    raise ValueError("its manifest is incomplete")


def _invalid(file: BinaryIO, why: str) -> Refusal:
    return Refusal("invalid_backup", f"{file.name} cannot be restored: {why}; use another backup")


def _newer(file: BinaryIO) -> Refusal:
    return Refusal("newer_backup", f"{file.name} is from a newer Waypost; upgrade to restore it")
