"""Text files, and durable writes. Standard library only: every CLI call loads this."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from .contract.errors import Refusal


def read_text(path: Path, max_bytes: int, code: str) -> str:
    """As any editor saved it in UTF-8. Raises a `Refusal` with that code."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise Refusal(code, f"{path}: {error.strerror}; check the path") from None
    if len(data) > max_bytes:
        raise Refusal(code, f"{path}: it is over {max_bytes:,} bytes; use a shorter one")
    try:
        return io.StringIO(data.decode("utf-8-sig"), newline=None).read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refusal(code, f"{path}, line {line}: it is not UTF-8; save it as UTF-8") from None


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """What is written replaces the file whole or not at all, and is on the disk afterwards."""
    draft = path.with_name(f".waypost-{os.urandom(4).hex()}")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        sync(path.parent)
    except OSError as error:
        mend = "check that its disk has room, and that you may write there"
        raise Refusal("not_written", f"{path} was not written ({error.strerror}); {mend}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def make_folder(path: Path, mode: int = 0o777) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode, exist_ok=True)
        sync(path.parent)


def sync(path: Path) -> None:
    """For a folder, this keeps the names in it: syncing a file does not keep its name."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
