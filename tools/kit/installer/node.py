"""The hub's node, as any version's commands show it."""

import fcntl
import json
import os
import pwd
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from . import Failure, last_line
from .versions import Version

SERVICE_HOME = Path("/var/lib/waypost")
UNIT_PATH = Path("/etc/systemd/system/waypost.service")

_START_S = 3600  # As in the unit: a first start may rebuild the record's views.
_SETTLE_S = 5  # Links open only after it answers. The unit waits longer to restart it.


@dataclass(frozen=True, slots=True)
class Node:
    home: Path

    @classmethod
    def find(cls, home: Path) -> "Node | None":
        return cls(home.resolve()) if (home / "secrets.cbor").exists() else None

    @property
    def is_service(self) -> bool:
        return self.home == SERVICE_HOME.resolve() and UNIT_PATH.exists()

    def ask(self, version: Version, *words: str | Path) -> Any:
        return json.loads(_run(self._command(version, *words, "--json"), **self._as_owner()))

    def make_folder(self, folder: Path) -> Path:
        """An empty one, for the node's user alone."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700)
        os.chown(folder, self.home.stat().st_uid, -1)
        return folder

    @contextmanager
    def copy(self, version: Version, backup: Path) -> Iterator["Node"]:
        """One restored from a backup. It is never run, so it sends nothing and has no effect."""
        copy = Node(self.make_folder(backup.parent / "copy"))
        try:
            copy.ask(version, "restore", backup)
            yield copy
        finally:
            shutil.rmtree(copy.home)

    def stop(self) -> None:
        if self.is_service:
            _run(["systemctl", "stop", UNIT_PATH.name])
        folder = os.open(self.home, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failure(f"a daemon is running in {self.home}; stop it first") from None
        finally:
            os.close(folder)

    def resume(self) -> None:
        """Starts a service as it was, and does not wait for it."""
        if self.is_service:
            _run(["systemctl", "start", "--no-block", UNIT_PATH.name])

    def start(self, version: Version) -> None:
        """Raises unless it starts and stays up. Only a service is left running."""
        if self.is_service:
            _run(self._command(version, "service", "install", "--user", self.home.owner()))
            self._stays_up(version)
            return
        with TemporaryFile("w+") as log:
            command = self._command(version, "run")
            with subprocess.Popen(command, stdout=log, stderr=log, **self._as_owner()) as daemon:
                try:
                    self._await_answer(version, daemon)
                    self._stays_up(version)
                except Failure:
                    log.seek(0)
                    raise Failure(last_line(log.read())) from None
                finally:
                    _end(daemon)

    def _await_answer(self, version: Version, daemon: "subprocess.Popen[bytes]") -> None:
        give_up_at = time.monotonic() + _START_S
        while daemon.poll() is None and time.monotonic() < give_up_at:
            time.sleep(1)
            with suppress(Failure):
                self.ask(version, "status")
                return
        raise Failure("it never answered")

    def _stays_up(self, version: Version) -> None:
        time.sleep(_SETTLE_S)
        self.ask(version, "status")

    def _command(self, version: Version, *words: str | Path) -> list[str]:
        return [*version.command, "--home", str(self.home), *map(str, words)]

    def _as_owner(self) -> dict[str, Any]:
        """So that root leaves no file that the node cannot open."""
        owner = pwd.getpwuid(self.home.stat().st_uid)
        if owner.pw_uid == os.geteuid():
            return {}
        return {
            "user": owner.pw_uid,
            "group": owner.pw_gid,
            "extra_groups": os.getgrouplist(owner.pw_name, owner.pw_gid),
            "env": {"PATH": os.environ["PATH"], "HOME": owner.pw_dir},
            "cwd": self.home,
        }


def _run(command: list[str], **options: Any) -> str:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options
    )
    if done.returncode:
        raise Failure(last_line(done.stderr))
    return str(done.stdout)


def _end(daemon: "subprocess.Popen[bytes]") -> None:
    daemon.terminate()
    with suppress(subprocess.TimeoutExpired):
        daemon.wait(30)
    daemon.kill()
