"""An `.afps-bundle`, a root package with all that it depends on, and the hashes that bind it."""

import base64
import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, Field

from .archive import Files, Zip, invalid, pack, read_model, utf16, write_json
from .manifest import MAX_DEPENDENCIES
from .package import SIGNATURE, Package

INDEX = "bundle.json"
_RECORD = "RECORD"
_FORMAT = "1.0"
_PATIENCE_S = 15.0


class _Place(BaseModel, defer_build=True):
    path: str = Field(pattern="/$")
    integrity: str


class _Index(BaseModel, defer_build=True):
    format: str = Field(alias="bundleFormatVersion", pattern=r"^1\.\d+$")
    root: str
    packages: dict[str, _Place] = Field(max_length=MAX_DEPENDENCIES)
    integrity: str


@dataclass(frozen=True, slots=True)
class Bundle:
    """A lone package is a bundle of one."""

    root: Package
    others: Sequence[Package] = ()
    format: str = _FORMAT
    archive: bytes | None = None
    """The `.afps-bundle` that it was read from."""

    @classmethod
    def read(cls, archive: bytes) -> Self:
        files = Zip(archive)
        if INDEX not in files or "manifest.json" in files:
            return cls(Package(archive))
        index = read_model(files, INDEX, _Index)
        if index.root not in index.packages:
            raise invalid(f"{INDEX}: the root is not among the packages")
        places = {identity: place.model_dump() for identity, place in index.packages.items()}
        if _integrity_of(places) != index.integrity:
            raise invalid(f"{INDEX} does not match its own hash; fetch the bundle again")
        found, deadline = {}, time.thread_time() + _PATIENCE_S
        for identity, place in index.packages.items():
            if time.thread_time() > deadline:
                raise invalid("the bundle takes too long to check; import its packages singly")
            found[identity] = _unpack(files, identity, place)
        return cls(found.pop(index.root), [*found.values()], index.format, archive)

    def write(self, signature: bytes | None = None) -> bytes:
        contents = self._contents()
        if signature:
            contents[self.root.identity][SIGNATURE] = signature
        places = _places(contents)
        index = {"bundleFormatVersion": self.format, "root": self.root.identity}
        files = {
            INDEX: write_json(index | {"packages": places, "integrity": _integrity_of(places)})
        }
        for identity, own in contents.items():
            for path, content in (own | {_RECORD: _record(own)}).items():
                files[places[identity]["path"] + path] = content
        return pack(files)

    def signed_bytes(self) -> bytes:
        integrity = _integrity_of(_places(self._contents()))
        claim = {"bundleFormatVersion": self.format, "root": self.root.identity}
        return json.dumps(claim | {"integrity": integrity}, separators=(",", ":")).encode()

    def _contents(self) -> dict[str, dict[str, bytes]]:
        others = {each.identity: dict(each.files) for each in self.others}
        return others | {self.root.identity: self.root.unsigned_files}


def integrity(package: Package) -> str:
    """Names its content, however that was zipped or signed."""
    return _sri(_record(package.unsigned_files))


def _unpack(files: Files, identity: str, place: _Place) -> Package:
    if place.path != _folder(identity):  # Else many could claim one folder, to multiply the work.
        raise invalid(f"{INDEX}: {identity[:80]!r} is not in the folder of its name and version")
    own = {p.removeprefix(place.path): files[p] for p in files if p.startswith(place.path)}
    record = _record(own)
    if own.pop(_RECORD, None) != record or _sri(record) != place.integrity:
        raise invalid(f"the files of {identity} do not match their hashes; fetch the bundle again")
    if (package := Package.of(own)).identity != identity:
        raise invalid(f"the bundle lists {identity}, but holds {package.identity}")
    return package


def _record(files: Files) -> bytes:
    lines = (
        f"{path},sha256={_digest(files[path]).rstrip('=')},{len(files[path])}\n"
        for path in sorted(files, key=utf16)
        if path != _RECORD
    )
    return "".join(lines).encode()


def _folder(identity: str) -> str:
    name, _, version = identity.rpartition("@")
    return f"packages/{name}/{version}/"


def _places(contents: Mapping[str, Files]) -> dict[str, dict[str, str]]:
    return {
        identity: {"path": _folder(identity), "integrity": _sri(_record(contents[identity]))}
        for identity in sorted(contents)
    }


def _integrity_of(places: Mapping[str, Mapping[str, str]]) -> str:
    text = json.dumps(places, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return _sri(text.encode())


def _sri(content: bytes) -> str:
    return f"sha256-{_digest(content)}"


def _digest(content: bytes) -> str:
    return base64.b64encode(hashlib.sha256(content).digest()).decode()
