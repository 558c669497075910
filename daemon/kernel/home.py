"""A node's folder, and what is kept where. Standard library only: every CLI call loads this."""

import errno
import fcntl
import math
import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...providers.contract.errors import Refusal
from ...providers.files import replacing

DEFAULT_HOME = "~/.waypost"
# Long enough for a command that works on the record without a daemon to finish.
_LOCK_PATIENCE_S = 3.0
# Enough for many turns, so that a nearly full disk does not fail and recover at each one.
_LEAST_ROOM_BYTES = 1 << 20
_RESERVE_BYTES = 4 << 20


class Disk:
    """A disk that never fails, for a node that lives in memory. `Home` is the real one."""

    def write_fault(self) -> str | None:
        """Why it takes no writes, if so, and the mend."""
        return None

    def free_bytes(self) -> float:
        return math.inf

    def keep_reserve(self) -> None:
        """Sets room aside for a call for help, if there is some to spare."""

    def spend_reserve(self) -> bool:
        """Frees that room. Returns whether there was any."""
        return False


class Home(Disk):
    """The paths of a node's files, its lock, and the state of the disk that they are on."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).expanduser().absolute()
        self.config = self.path / "config.toml"
        self.secrets = self.path / "secrets.cbor"
        self.record = self.path / "record.db"
        self.head = self.path / "record.head"
        self.reserve = self.path / "reserve"
        """It holds nothing but room, which a call for help may use when the disk is full."""
        self.incoming = self.path / "incoming"
        """There from when a restore or salvage is decided until its files are in place."""
        self.kept = self.path / "kept"
        """The files that each restore or salvage replaced."""
        self.socket = self.path / "waypost.sock"
        self.models = self.path / "models"
        """Only a service has this folder, since it cannot read its admin's cache."""

    def admin_group(self) -> int | None:
        """The group whose members are the owner too: the folder's, if it has the set-group bit."""
        folder = self.path.stat()
        return (
            folder.st_gid
            if folder.st_mode & stat.S_ISGID and folder.st_mode & stat.S_IXGRP
            else None
        )

    def keep_model(self, model: Path) -> Path:
        """Where the daemon can read the model, after copying it there if need be."""
        if not self.models.is_dir():
            return model
        with model.open("rb") as source, replacing(self.models / model.name) as kept:
            os.fchmod(kept.fileno(), 0o644)
            shutil.copyfileobj(source, kept)
        return self.models / model.name

    def old_records(self) -> list[Path]:
        """Folders with a record that was replaced, or left by a killed backup or restore."""
        return sorted([*self.kept.glob("*"), *self.path.glob("*.part")])

    def require_node(self) -> None:
        if not (self.secrets.exists() or self.incoming.exists()):
            raise Refusal(
                "no_node", f"there is no node in {self.path}; make one: waypost init --name NAME"
            )

    def keeper(self) -> int:
        """The user who owns its files."""
        return (self.secrets if self.secrets.exists() else self.path).stat().st_uid

    def require_keeper(self) -> None:
        """Files that anyone else made, even root, would be closed to the daemon."""
        if os.geteuid() != self.keeper():
            raise Refusal(
                "other_owner",
                f"only its own user can mend the node in {self.path}; start its daemon",
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Only one process at a time may work on a node. The kernel unlocks it after a crash."""
        with self._opened() as folder:
            give_up_at = time.monotonic() + _LOCK_PATIENCE_S
            while not _try_lock(folder, fcntl.LOCK_EX):
                if time.monotonic() > give_up_at:
                    raise Refusal(
                        "already_running",
                        f"a daemon is already running in {self.path}; stop it, or use --home",
                    )
                time.sleep(0.05)
            yield

    def is_locked(self) -> bool:
        with self._opened() as folder:
            return not _try_lock(folder, fcntl.LOCK_SH)

    @contextmanager
    def socket_address(self) -> Iterator[str]:
        """A short name for the socket, since an address may have only 107 bytes."""
        with self._opened() as folder:
            yield f"/proc/self/fd/{folder}/{self.socket.name}"

    def write(self, path: Path, content: bytes) -> None:
        """Replaces a file whole or not at all, durably, and for its owner's eyes only."""
        with replacing(path, 0o600) as file:
            file.write(content)

    def write_fault(self) -> str | None:
        """Tries to reserve room without writing to it, which does not wear flash."""
        from tempfile import TemporaryFile

        try:
            with TemporaryFile(dir=self.path) as probe:
                os.posix_fallocate(probe.fileno(), 0, _LEAST_ROOM_BYTES)
        except OSError as error:
            if error.errno != errno.EOPNOTSUPP:  # Some file systems cannot reserve room.
                return f"the node's disk takes no writes ({error.strerror}); make room, or check it"
        return None

    def is_read_only(self) -> bool:
        return bool(os.statvfs(self.path).f_flag & os.ST_RDONLY)

    def free_bytes(self) -> float:
        return shutil.disk_usage(self.path).free

    def keep_reserve(self) -> None:
        with suppress(OSError):
            is_kept = self.reserve.exists() and self.reserve.stat().st_size >= _RESERVE_BYTES
            if not is_kept and self.free_bytes() >= 2 * _RESERVE_BYTES:
                self.reserve.touch(0o600)
                with self.reserve.open("r+b") as file:
                    os.posix_fallocate(file.fileno(), 0, _RESERVE_BYTES)

    def spend_reserve(self) -> bool:
        try:
            self.reserve.unlink()
        except OSError:
            return False
        return True

    @contextmanager
    def _opened(self) -> Iterator[int]:
        folder = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            yield folder
        finally:
            os.close(folder)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
