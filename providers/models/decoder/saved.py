"""The model's state after a prefix, kept on disk so that a wake need not read the prefix again.

It is only ever a shortcut: a state that is missing, damaged or cannot be written costs time.
"""

import hashlib
import os
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ..cache import cache_folder

MAX_STATES = 4
MAX_BYTES = 512 * 2**20


class SavedStates:
    """Each file is named for all that the state depends on, and then for its checksum."""

    def __init__(self, model: Path, library_version: str) -> None:
        status = model.stat()
        self._origin = str(model.resolve()), status.st_size, status.st_mtime_ns, library_version
        self._folder = cache_folder("prefixes")

    def find(self, tokens: Sequence[int]) -> Path | None:
        with suppress(OSError):
            for file in self._folder.glob(f"{self._key(tokens)}.*"):
                if file.suffix == _checksum(file):
                    with suppress(OSError):
                        os.utime(file)
                    return file
                file.unlink()
        return None

    def save(self, tokens: Sequence[int], write: Callable[[Path], bool]) -> None:
        partial = self._folder / f"partial-{os.getpid()}"
        with suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            try:
                if write(partial):
                    partial.replace(self._folder / (self._key(tokens) + _checksum(partial)))
            finally:
                partial.unlink(missing_ok=True)
            self._trim()

    def forget(self, tokens: Sequence[int]) -> None:
        with suppress(OSError):
            for file in self._folder.glob(f"{self._key(tokens)}.*"):
                file.unlink()

    def _key(self, tokens: Sequence[int]) -> str:
        return hashlib.sha256(repr((self._origin, list(tokens))).encode()).hexdigest()[:32]

    def _trim(self) -> None:
        """Keeps those that were used last."""
        files = sorted(self._folder.iterdir(), key=lambda file: -file.stat().st_mtime_ns)
        room = MAX_BYTES
        for count, file in enumerate(files):
            if count < MAX_STATES and (size := file.stat().st_size) <= room:
                room -= size
            else:
                file.unlink()


def _checksum(file: Path) -> str:
    checksum = 0
    with file.open("rb") as stream:
        while chunk := stream.read(2**20):
            checksum = zlib.crc32(chunk, checksum)
    return f".{checksum:08x}"
