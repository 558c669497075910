"""What a kit holds. It is plain files with lasting names, since a stick has no links or modes."""

import hashlib
import json
import platform
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from . import Failure

INSTALLER = "install.pyz"
MANIFEST = "kit.json"
WHEELS = "wheels"


@dataclass(frozen=True, slots=True)
class Target:
    """The hubs that a kit's wheels fit."""

    machine: str
    python: str

    @classmethod
    def here(cls) -> "Target":
        # A 32-bit Raspberry Pi OS boots a 64-bit kernel.
        machine = platform.machine() if sys.maxsize > 1 << 32 else "32 bits"
        return cls(machine, f"{sys.version_info.major}.{sys.version_info.minor}")

    def __str__(self) -> str:
        return f"Python {self.python} on {self.machine}"


@dataclass(frozen=True, slots=True)
class Kit:
    folder: Path
    target: Target
    hashes: dict[str, str]
    """SHA-256 by path. A file that is not listed, such as a Mac's `._` file, is never used."""

    @classmethod
    def seal(cls, folder: Path, target: Target) -> "Kit":
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        hashes = {path.relative_to(folder).as_posix(): _sha256(path) for path in files}
        (folder / MANIFEST).write_text(json.dumps({**asdict(target), "sha256": hashes}, indent=2))
        return cls(folder, target, hashes)

    @classmethod
    def verified(cls, folder: Path) -> "Kit":
        mend = "copy the kit again"
        try:
            listed = json.loads((folder / MANIFEST).read_bytes())
            kit = cls(folder, Target(listed["machine"], listed["python"]), dict(listed["sha256"]))
            kit.wheel("pip"), kit.wheel("waypost")
        except (OSError, ValueError, LookupError, TypeError):
            raise Failure(f"{folder / MANIFEST} is missing or damaged; {mend}") from None
        for name, expected in kit.hashes.items():
            if not (folder / name).is_file() or _sha256(folder / name) != expected:
                raise Failure(f"{folder / name} is missing or damaged; {mend}")
        return kit

    @property
    def wheels(self) -> dict[Path, str]:
        return {self.folder / name: h for name, h in self.hashes.items() if name.endswith(".whl")}

    @property
    def model(self) -> Path | None:
        return next((self.folder / name for name in self.hashes if name.endswith(".gguf")), None)

    @property
    def name(self) -> str:
        """Two builds may share a version's number, so it ends in a hash of the wheels."""
        digest = hashlib.sha256(" ".join(sorted(self.wheels.values())).encode()).hexdigest()
        return f"{self.wheel('waypost').name.split('-')[1]}-{digest[:8]}"

    def wheel(self, project: str) -> Path:
        return {path.name.partition("-")[0]: path for path in self.wheels}[project]


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
