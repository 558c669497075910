"""Gathers the wheels that Waypost needs on another machine."""

import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from email import message_from_bytes
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from ...providers.contract.errors import Refusal
from .installer.contents import Target

_LLAMA = "llama-cpp-python"
_NEWEST_GLIBC = 36  # That of Debian 12, the oldest system that a hub may have.


class Wheelhouse:
    def __init__(self, folder: Path, source: Path, target: Target, own: Sequence[Path]) -> None:
        """`own` are folders of wheels that the index lacks."""
        self._folder, self._source, self._target = folder, source, target
        self._constraints = source / "constraints.txt"
        self._links = [word for each in own for word in ("--find-links", str(each))]

    def fill(self, extras: Iterable[str]) -> None:
        """Follows requirements itself, since pip would judge their markers by this machine."""
        self._build_waypost()
        wanted = [Requirement("pip"), Requirement(f"waypost[{','.join(extras)}]")]
        followed: set[Requirement] = set()
        while wanted:
            self._fetch([each for each in wanted if _name(each) not in self._held()])
            followed.update(wanted)
            wanted = list({need for each in wanted for need in self._needs(each)} - followed)

    def _build_waypost(self) -> None:
        # In a copy, since setuptools would ship what an earlier build left in `build`.
        litter = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "*.gguf")
        with TemporaryDirectory() as scratch:
            copy = shutil.copytree(self._source, Path(scratch, "source"), ignore=litter)
            self._pip("wheel", "--wheel-dir", self._folder, copy)

    def _fetch(self, wanted: Sequence[Requirement]) -> None:
        asked = {f"{_name(each)}{each.specifier}": _name(each) for each in wanted}
        if plain := sorted(text for text, name in asked.items() if name != _LLAMA):
            self._download(*plain)
        if _LLAMA in asked.values():
            self._fetch_llama()

    def _fetch_llama(self) -> None:
        """The index has only its source, which can be compiled only for the machine at hand."""
        machine = self._target.machine
        if (sys.platform, Target.here().machine) == ("linux", machine) and not self._links:
            self._pip("wheel", "--wheel-dir", self._folder, _LLAMA)
            return
        try:
            self._download(_LLAMA)
        except Refusal:
            raise Refusal(
                "no_wheel",
                f"there is no wheel of {_LLAMA} for {machine}; on such a host, with a network, "
                f"run `pip wheel --no-deps --constraint constraints.txt {_LLAMA}` once, and give "
                "the wheel's folder as --wheels",
            ) from None

    def _download(self, *requirements: str) -> None:
        systems = [*(f"manylinux_2_{n}" for n in range(_NEWEST_GLIBC, 4, -1)), "manylinux2014"]
        platforms = [f"--platform={each}_{self._target.machine}" for each in [*systems, "linux"]]
        fitting = ["--only-binary=:all:", f"--python-version={self._target.python}", *platforms]
        self._pip("download", "--dest", self._folder, *fitting, *requirements)

    def _needs(self, requirement: Requirement) -> Iterator[Requirement]:
        path = self._held()[_name(requirement)]
        version = parse_wheel_filename(path.name)[1]
        if not requirement.specifier.contains(version, prereleases=True):
            raise Refusal("clash", f"{path.name} is not {requirement}; mend {self._constraints}")
        with zipfile.ZipFile(path) as wheel:
            info = next(p for p in zipfile.Path(wheel).iterdir() if p.name.endswith(".dist-info"))
            metadata = info / "METADATA"
            lines = message_from_bytes(metadata.read_bytes()).get_all("Requires-Dist", [])
        hubs = [_markers(self._target, extra) for extra in ("", *requirement.extras)]
        for need in map(Requirement, lines):
            if not need.marker or any(map(need.marker.evaluate, hubs)):
                yield need

    def _held(self) -> dict[str, Path]:
        return {parse_wheel_filename(path.name)[0]: path for path in self._folder.glob("*.whl")}

    def _pip(self, verb: str, *words: str | Path) -> None:
        common = ["--no-deps", "--disable-pip-version-check", "--constraint", self._constraints]
        command = [sys.executable, "-m", "pip", verb, *common, *self._links, *words]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise Refusal(
                "no_wheel",
                f"pip failed for {self._target} ({cause}); check the network, or give --wheels",
            )


def _name(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)


def _markers(target: Target, extra: str) -> dict[str, str]:
    return {
        "extra": extra,
        "implementation_name": "cpython",
        "os_name": "posix",
        "platform_machine": target.machine,
        "platform_python_implementation": "CPython",
        "platform_system": "Linux",
        "python_full_version": f"{target.python}.0",
        "python_version": target.python,
        "sys_platform": "linux",
    }
