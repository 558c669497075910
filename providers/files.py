"""Files that outlast a power cut. Standard library only: every CLI call loads this."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from .contract.errors import Refusal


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
