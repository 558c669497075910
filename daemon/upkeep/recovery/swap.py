"""Puts a new set of files in the place of a home's own, and keeps those. A kill loses neither.

They are made in a draft. Renaming that to `incoming` decides the matter: from then on, whoever
next opens the node finishes the swap. Each step of that is a rename, and can be taken again.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from ....providers.contract.errors import Refusal
from ....providers.files import sync
from ...kernel.authority.gaps import Loss
from ...kernel.home import Home

RESTORE, SALVAGE = "restore", "salvage"

_NEW = "new"
_NEWS = "news.json"


@dataclass(frozen=True, slots=True)
class News:
    """Why the files are being replaced, until `resume` has noted that in the new record."""

    cause: str
    """`restore` or `damage`."""
    loss: Loss
    text: str


@contextmanager
def draft(home: Home, purpose: str) -> Iterator[Home]:
    """An empty folder, which is gone afterwards unless it was committed."""
    folder = Home(_draft_path(home, purpose))
    folder.path.mkdir(mode=0o700, exist_ok=True)
    if folder.is_locked():
        raise Refusal("busy", f"another {purpose} of {home.path} is under way; wait for it")
    with folder.locked():
        new = Home(folder.path / _NEW)
        shutil.rmtree(new.path, ignore_errors=True)
        new.path.mkdir(mode=0o700)
        try:
            yield new
        finally:
            shutil.rmtree(folder.path, ignore_errors=True)


def complete(new: Home, news: News) -> None:
    for path in (*new.path.rglob("*"), new.path.parent):
        sync(path)
    new.write(new.path / _NEWS, json.dumps(asdict(news)).encode())


def require_settled(home: Home) -> None:
    if home.incoming.exists():
        raise Refusal("busy", "the node has yet to finish a restore or salvage; start it first")


def commit(home: Home, purpose: str) -> None:
    """For whoever holds the home's lock."""
    require_settled(home)
    if not (_draft_path(home, purpose) / _NEW / _NEWS).exists():
        raise Refusal("nothing_to_restore", f"no {purpose} is ready; use `waypost restore FILE`")
    _draft_path(home, purpose).rename(home.incoming)
    sync(home.path)


def incoming(home: Home) -> Home:
    return Home(home.incoming / _NEW)


def untold(home: Home) -> News | None:
    if not (path := incoming(home).path / _NEWS).exists():
        return None
    news = json.loads(path.read_bytes())
    return News(news["cause"], Loss(news["loss"]), news["text"])


def abandon(home: Home) -> None:
    """Only while it is `untold`, since nothing has been moved by then."""
    shutil.rmtree(abandoned := _draft_path(home, "abandoned"), ignore_errors=True)
    shutil.rmtree(home.incoming.rename(abandoned))


def next_kept(home: Home) -> Path:
    numbers = (int(path.name) for path in home.kept.glob("*") if path.name.isdecimal())
    return home.kept / str(max(numbers, default=0) + 1)


def finish(home: Home) -> None:
    new, old = incoming(home), Home(home.incoming)
    if new.path.exists():
        (new.path / _NEWS).unlink(missing_ok=True)
        sync(new.path)
        # First, since SQLite would take the old record's log for that of the new.
        for path in [*home.path.glob(f"{home.record.name}-*"), *home.path.glob(home.head.name)]:
            _move(path, old)
        for path in sorted(new.path.iterdir()):
            if (former := home.path / path.name).exists():
                shutil.copymode(former, path)  # A service's admins may edit its config.
                _move(former, old)
            _move(path, home)
        new.path.rmdir()
    home.kept.mkdir(mode=0o700, exist_ok=True)
    if any(old.path.iterdir()):
        old.path.rename(next_kept(home))
    else:
        old.path.rmdir()
    sync(home.kept)
    sync(home.path)


def _draft_path(home: Home, purpose: str) -> Path:
    return home.path / f"{purpose}.part"


def _move(path: Path, to: Home) -> None:
    path.rename(to.path / path.name)
    sync(to.path)
    sync(path.parent)
