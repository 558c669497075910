"""The versions that a hub has, side by side, and the one link that says which is in use.

    PREFIX/bin/waypost                   -> lib/waypost/current/bin/waypost
    PREFIX/lib/waypost/current           -> versions/NAME
    PREFIX/lib/waypost/versions/NAME     a virtual environment; its kit.json is written last
        previous                         -> the version that it replaced
        before/node.backup               the node as that version left it
        before/rollback-N                -> mail that a rollback saved, in the node's home

All that a rollback needs is inside the version, so one rename switches everything.
"""

import fcntl
import os
import shutil
import subprocess
import venv
from dataclasses import dataclass
from pathlib import Path

from . import Failure, last_line
from .contents import INSTALLER, MANIFEST, Kit

_VERSIONS = "versions"
_CURRENT = "current"
_EXTRAS = {"llama_cpp": "--model", "mcp": "--mcp"}


@dataclass(frozen=True, slots=True)
class Version:
    folder: Path

    def __str__(self) -> str:
        return self.folder.name

    @property
    def python(self) -> list[str]:
        return [str(self.folder / "bin" / "python"), "-I"]

    @property
    def command(self) -> list[str]:
        return [*self.python, str(self.folder / "bin" / "waypost")]

    @property
    def backup(self) -> Path:
        return self.folder / "before" / "node.backup"

    @property
    def extras(self) -> set[str]:
        """By the flags of `waypost kit` that added them."""
        held = {path.name for path in self.folder.glob("lib/*/site-packages/*")}
        return {flag for module, flag in _EXTRAS.items() if module in held}

    @property
    def previous(self) -> "Version | None":
        return _whole(self.folder / "previous")


class Versions:
    def __init__(self, prefix: Path) -> None:
        """Waits for no other installer, and keeps them out until this process ends."""
        self.root = prefix / "lib" / "waypost"
        self._command = prefix / "bin" / "waypost"
        for folder in (self.root / _VERSIONS, self._command.parent):
            folder.mkdir(parents=True, exist_ok=True)
        try:
            fcntl.flock(os.open(self.root, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failure(f"another installer is at work in {self.root}; wait for it") from None

    @property
    def current(self) -> Version | None:
        return _whole(self.root / _CURRENT)

    def unpack(self, kit: Kit) -> Version:
        """Beside the one in use, which it does not touch."""
        folder = self.root / _VERSIONS / kit.name
        if version := _whole(folder):
            return version
        shutil.rmtree(folder, ignore_errors=True)
        try:
            _install(kit, version := Version(folder))
        except (Failure, OSError):
            shutil.rmtree(folder, ignore_errors=True)
            raise
        shutil.copyfile(kit.folder / INSTALLER, folder / INSTALLER)
        os.sync()
        shutil.copyfile(kit.folder / MANIFEST, folder / MANIFEST)
        return version

    def advance(self, version: Version) -> None:
        if leaving := self.current:
            _link(version.folder / "previous", leaving.folder)
        self.use(version)

    def use(self, version: Version) -> None:
        os.sync()
        _link(self.root / _CURRENT, version.folder)
        _link(self._command, self.root / _CURRENT / "bin" / "waypost")
        os.sync()

    def prune(self) -> None:
        """Keeps the version in use, and the one to go back to."""
        current = self.current
        assert current
        for folder in (self.root / _VERSIONS).iterdir():
            if Version(folder) not in (current, current.previous):
                (folder / MANIFEST).unlink(missing_ok=True)
                shutil.rmtree(folder)
        if current.previous:  # Its own backup leads nowhere now, and holds old mail.
            shutil.rmtree(current.previous.backup.parent, ignore_errors=True)


def lasting(environment: Path) -> Path:
    """A path to a virtual environment that follows upgrades, if a kit installed it."""
    current = environment.parent.parent / _CURRENT
    return current if current.resolve() == environment.resolve() else environment


def _install(kit: Kit, version: Version) -> None:
    # With the kit's own pip, since Debian keeps that of `venv` in a package that a Pi may lack.
    venv.create(version.folder, symlinks=True)
    listed = version.folder / "requirements.txt"
    lines = (f"{path.as_uri()} --hash=sha256:{digest}\n" for path, digest in kit.wheels.items())
    listed.write_text("".join(lines))
    pip = [str(kit.wheel("pip") / "pip"), "--isolated", "--disable-pip-version-check"]
    offline = ["--no-index", "--no-cache-dir", "--require-hashes", "--requirement", str(listed)]
    _run(version, *pip, "install", *offline)
    if _EXTRAS["llama_cpp"] in version.extras:
        _run(version, "-c", "import llama_cpp")  # It was compiled elsewhere.


def _run(version: Version, *words: str) -> None:
    done = subprocess.run([*version.python, *words], capture_output=True, text=True, check=False)
    if done.returncode:
        raise Failure(
            f"{version} cannot be installed ({last_line(done.stderr)}), so nothing was changed; "
            "check the free space, and that the kit was built for this system"
        )


def _whole(folder: Path) -> Version | None:
    return Version(folder.resolve()) if (folder / MANIFEST).exists() else None


def _link(link: Path, target: Path) -> None:
    draft = link.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(link)
