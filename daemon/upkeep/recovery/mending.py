"""The ways from a backup or a damaged record to a home that is ready to run."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import BinaryIO

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority.gaps import Loss
from ...kernel.config import load_config
from ...kernel.home import Home
from ...kernel.secret_store import read_identity
from ...shell.host_time import read_host_time, use_timezone
from . import backup, swap
from .hindsight import Hindsight
from .resume import resume
from .salvage import attempts, salvage_into

_UNFIT = "not_recovered"

log = logging.getLogger(__name__)


@contextmanager
def prepared_restore(
    home: Home, file: BinaryIO, passphrase: str | None, may_replace: bool
) -> Iterator[None]:
    """Within the block, `swap.commit` takes it up. Until then the node is as it was."""
    with swap.draft(home, swap.RESTORE) as new:
        manifest = backup.unpack(file, passphrase, new)
        if _key_of(home) not in (None, manifest.key) and not may_replace:
            raise Refusal(
                "other_node",
                f"{home.path} holds another node than {manifest.name}; "
                "use another --home, or set that one aside with --replace",
            )
        made = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(manifest.made_at))
        text = f"This node was restored from its backup of {made}, and lacks all that came after."
        swap.complete(new, swap.News("restore", Loss.PAST, text))
        yield


def salvage(home: Home, fault: str) -> None:
    """For whoever holds the home's lock."""
    home.require_keeper()
    log.error("%s is damaged: %s; salvaging what can be read", home.record, fault)
    plans = attempts()
    for plan in plans:
        try:
            with swap.draft(home, swap.SALVAGE) as new:
                swap.complete(new, salvage_into(new, home, fault, plan))
                swap.commit(home, swap.SALVAGE)
            finish(home)
            return
        except (OSError, sqlite3.OperationalError) as error:
            raise Refusal(
                "storage_failed",
                f"{home.record} is damaged, and could not be salvaged ({error}); it is as it was: "
                "make room, or check the disk",
            ) from None
        except Refusal as refusal:
            if refusal.code != _UNFIT or plan is plans[-1]:
                raise
            log.error("%s; trying again with less", refusal)


def finish(home: Home) -> None:
    """For whoever holds the home's lock."""
    if not home.incoming.exists():
        return
    home.require_keeper()
    if news := swap.untold(home):
        new = swap.incoming(home)
        settled = new if new.secrets.exists() else home
        identity = read_identity(settled)
        hindsight = Hindsight(home.record if _key_of(home) in (None, identity.key) else None)
        is_blank = not (home.record.exists() or home.secrets.exists())
        kept = "" if is_blank else str(swap.next_kept(home).relative_to(home.path))
        try:
            config = load_config(settled.config)
            use_timezone(config.timezone)
            with closing(Core(new.record, config, identity, read_host_time)) as core:
                log.info("%s", resume(core, news, hindsight, kept))
        except Exception as error:
            swap.abandon(home)
            is_disk = isinstance(error, OSError | sqlite3.OperationalError)
            raise Refusal(
                "storage_failed" if is_disk else _UNFIT,
                f"the new files did not work, so the old ones stay: {error}",
            ) from error
    swap.finish(home)


def _key_of(home: Home) -> str | None:
    with suppress(FileNotFoundError, Refusal):
        return read_identity(home).key
    return None
