"""Builds a kit from a checkout."""

import os
import shutil
import zipfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ...providers.contract.errors import Refusal
from . import installer
from .installer.contents import INSTALLER, MANIFEST, WHEELS, Kit, Target
from .wheels import Wheelhouse


def check(folder: Path, source: Path) -> None:
    """Refuses what it can before anything is fetched."""
    if not all((source / name).is_file() for name in ("pyproject.toml", "constraints.txt")):
        raise Refusal("no_source", f"{source} is not Waypost's folder; go there, or give --source")
    if folder.exists() and any(folder.iterdir()):
        raise Refusal("kit_exists", f"{folder} is not empty; name a new folder for each kit")


def build(
    folder: Path,
    source: Path,
    target: Target,
    extras: Sequence[str] = (),
    own_wheels: Sequence[Path] = (),
    model: Path | None = None,
) -> Kit:
    """Hashes are taken before the copy, so that they also catch a stick that stores badly."""
    with TemporaryDirectory() as scratch:
        draft = Path(scratch)
        Wheelhouse(draft / WHEELS, source, target, own_wheels).fill(extras)
        write_installer(draft / INSTALLER)
        if model:
            (draft / model.name).symlink_to(model)
        hashes = Kit.seal(draft, target).hashes
        (folder / WHEELS).mkdir(parents=True)
        for name in (*hashes, MANIFEST):
            shutil.copyfile(draft / name, folder / name)
    os.sync()
    return Kit(folder, target, hashes)


def write_installer(path: Path) -> None:
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        archive.writestr("__main__.py", "from installer.main import main\n\nmain()\n")
        for module in sorted(Path(installer.__file__).parent.glob("*.py")):
            archive.write(module, f"installer/{module.name}")
