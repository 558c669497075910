"""The packages that this node holds. A draft is replaced; a published version never changes."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cache, lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from nacl.signing import SigningKey

from ....providers.contract.errors import Refusal
from ...kernel.authority import OWNER
from ...kernel.record import Record
from ...kernel.record.outside import read_outside
from ...kernel.slices import Slices, outside
from . import versions
from .archive import invalid, load
from .bundle import Bundle, integrity
from .manifest import Line
from .package import SIGNATURE, Package
from .signatures import Signer, key_id, sign, signer_of

T = TypeVar("T")

DRAFT = "draft"
"""Stands in place of a version."""
DEFAULT = "@waypost/assistant"

_MAX_DEPTH = 32
_MAX_CACHED_BYTES = 128 << 10
_parsed = lru_cache(8)(Package)

Pins = Mapping[str, str]
"""The version of each skill that an agent needs, by name."""


@cache
def bundled() -> dict[str, Package]:
    """Those that come with Waypost, and change with it."""
    folders = sorted((Path(__file__).parent / "bundled").iterdir())
    return {each.name: each for each in (Package(load(folder)) for folder in folders)}


class PackageStore:
    """Imports, publishes, resolves and exports packages, and keeps the keys that are trusted."""

    def __init__(self, record: Record, node_secret: bytes) -> None:
        self._record = record
        seed = blake2b(b"package signing", key=node_secret, digest_size=32).digest()
        self._key = SigningKey(seed)
        self.public_key = bytes(self._key.verify_key)
        self._in_use: WeakValueDictionary[bytes, Package] = WeakValueDictionary()
        """By its blob, each package that something still refers to."""

    def names(self) -> list[str]:
        """The default assistant, the owner's own, and then the others that come with Waypost."""
        rows = self._record.rows("SELECT name FROM packages WHERE archive NOTNULL ORDER BY name")
        return list(dict.fromkeys([DEFAULT, *(name for (name,) in rows), *bundled()]))

    def versions(self, name: str) -> list[str]:
        """Those that are published, lowest first."""
        if name in bundled():
            return [bundled()[name].version]
        query = "SELECT version FROM packages WHERE name = ? AND archive NOTNULL AND version != ?"
        return versions.ascending(each for (each,) in self._record.rows(query, name, DRAFT))

    def has(self, name: str, version: str) -> bool:
        return bool((row := self._row(name, version)) and row["archive"])

    def find(self, typed: str) -> tuple[str, str]:
        """`name` or `@scope/name`, and then perhaps `@VERSION`, `@RANGE` or `@draft`."""
        typed = typed.strip()
        word, _, wanted = typed[1:].partition("@")
        word = (typed[:1] + word).lower()
        names = [name for name in self.names() if word in (name, name.partition("/")[2])]
        # So that an agent which a release brings never takes a short name from the owner's.
        names = [name for name in names if name == DEFAULT or name not in bundled()] or names
        if not names:
            raise Refusal("unknown_agent", f"there is no {word!r}; see `waypost agent list`")
        if names[1:] and names[0] != DEFAULT:
            raise Refusal("ambiguous_name", f"say which: {', '.join(names)}")
        held, drafts = self.versions(names[0]), [DRAFT] * self.has(names[0], DRAFT)
        fitting = [each for each in drafts + held if wanted in ("", each)]
        with suppress(ValueError):
            fitting = fitting or versions.matching(held, versions.check_range(wanted))
        if not fitting:
            there = ", ".join(held + drafts)
            raise Refusal("unknown_version", f"{names[0]} has no {wanted!r}; it has {there}")
        return names[0], fitting[-1]

    def get(self, name: str, version: str) -> Package:
        if name in bundled():
            return bundled()[name]
        blob = self._require_row(name, version)["archive"]
        if (package := self._in_use.get(blob)) is None:
            archive = self._record.blob(blob)
            package = _parsed(archive) if len(archive) <= _MAX_CACHED_BYTES else Package(archive)
            self._in_use[blob] = package
        return package

    def read_outside(self, read: Callable[["PackageStore"], T]) -> Slices[T]:
        """Gives `read` the store as of the last commit, outside a turn."""

        def on(saved: Record) -> T:
            store = copy(self)
            store._record = saved
            return read(store)

        return read_outside(self._record, on)

    def load(self, name: str, version: str) -> Slices[list[Package]]:
        """A package and its skills. While the list is kept, `get` need not read them again."""

        def read(store: PackageStore) -> list[Package]:
            chosen: dict[str, Package] = {}
            store._resolve(root := store.get(name, version), (), chosen, (), [])
            return [root, *chosen.values()]

        return self.read_outside(read)

    def latest(self) -> list[tuple[str, str]]:
        """Each package's name, with the version that its bare name means."""
        return [*map(self.find, self.names())]

    def signer(self, name: str, version: str) -> Signer | None:
        """As it was found at import."""
        row = self._row(name, version)
        return Signer(row["signer"], bool(row["trusted"])) if row and row["signer"] else None

    def add(
        self, bundle: Bundle, *, signed: bool = False, forward: bool = True
    ) -> Slices[list[Package]]:
        """All of it or nothing. What the root depends on may be older than what is here.

        Returns its packages, as `load` does.
        """
        root, signer = bundle.root, (yield from outside(signer_of, bundle, self.trusted_keys()))
        if signed and not (signer and signer.trusted):
            mend = "see `waypost agent trust`"
            raise Refusal("unsigned", f"no key that you trust has signed {root.identity}; {mend}")
        parts = [root, *bundle.others]
        # This reads every file, so a damaged one is found now.
        contents = yield from outside(lambda: {each: integrity(each) for each in parts})
        bare = root
        if bundle.archive:  # Its signature holds only for the whole, which is stored beside it.
            bare = yield from outside(lambda: Package.of(root.unsigned_files))
        new = [each for each in parts if self._is_new(each, contents[each])]
        is_proven_now = signer and signer.trusted and signer != self.signer(root.name, root.version)
        if is_proven_now and root not in new and root.name not in bundled():
            new.append(root)
        if forward and root in new and not self._row(root.name, root.version):
            self._require_later(root)
        self._resolve(root, bundle.others, {}, (), [])
        for package in new:
            kept, whole = (bare, bundle.archive) if package is root else (package, None)
            self._store(kept, package.version, contents[package], signer, whole)
        return [bare, *bundle.others]

    def save_draft(self, package: Package) -> Slices[None]:
        _require_free(package)
        content = yield from outside(integrity, package)
        self._resolve(package, (), {}, (), [])
        row = self._row(package.name, DRAFT)
        if not (row and row["archive"] and row["integrity"] == content):
            self._store(package, DRAFT, content)

    def publish(self, name: str, version: str | None = None) -> Slices[Package]:
        """Freezes a copy of the draft."""
        draft, *_skills = yield from self.load(name, DRAFT)
        package = (yield from outside(draft.with_version, version)) if version else draft
        self._require_later(package)
        yield from self.add(Bundle(package))
        return package

    def remove(self, name: str, version: str) -> None:
        if name in bundled():
            raise Refusal("built_in", f"{name} comes with Waypost, and cannot be removed")
        erases = _blobs(self._require_row(name, version))
        data = {"name": name, "version": version}
        self._record.append(name, "package.removed", OWNER.principal, data, erases=erases)

    def resolve(self, package: Package) -> tuple[Pins, list[str]]:
        """The highest fitting version of each skill, and all that keeps it from running."""
        chosen: dict[str, Package] = {}
        obstacles: list[str] = []
        self._resolve(package, (), chosen, (), obstacles)
        return {name: each.version for name, each in chosen.items()}, obstacles

    def export(
        self, name: str, version: str, *, whole: bool, line: Line = "2.0", signed: bool = False
    ) -> bytes:
        """The very bytes that were imported, unless they must be converted or signed."""
        root, row = self.get(name, version), self._row(name, version)
        came_in = self._record.blob(row["bundle"]) if whole and row and row["bundle"] else None
        if came_in:
            others = Bundle.read(came_in).others
        else:
            others = [self.get(*pin) for pin in self._all_pins(root).items()] if whole else []
        is_same = all(each.manifest.line == line for each in (root, *others))
        if is_same and not signed and (came_in or not whole):
            return came_in or root.archive
        bundle = Bundle(root.in_line(line), [each.in_line(line) for each in others])
        signature = sign(bundle, self._key) if signed else None
        if whole:
            return bundle.write(signature)
        extra = {SIGNATURE: signature} if signature else {}
        return Package.of(bundle.root.unsigned_files | extra).archive

    def trusted_keys(self) -> dict[str, bytes]:
        own = {key_id(self.public_key): self.public_key}
        return own | dict(self._record.rows("SELECT id, key FROM signers"))

    def trust(self, key: bytes) -> None:
        data = {"id": key_id(key), "key": key}
        self._record.append("signers", "signer.trusted", OWNER.principal, data)

    def distrust(self, signer: str) -> None:
        if not self._record.one("SELECT 1 FROM signers WHERE id = ?", signer):
            raise Refusal("unknown_id", f"you added no key {signer!r}; see `waypost agent trust`")
        self._record.append("signers", "signer.dropped", OWNER.principal, {"id": signer})

    def _all_pins(self, root: Package) -> Pins:
        pins, _ = self.resolve(root)
        for package in (root, *(self.get(*pin) for pin in pins.items())):
            if lacking := package.manifest.dependencies.skills.keys() - pins.keys():
                raise Refusal("cannot_run", f"a bundle needs {min(lacking)} too; import it first")
        return pins

    def _resolve(
        self,
        package: Package,
        arriving: Sequence[Package],
        chosen: dict[str, Package],
        above: tuple[str, ...],
        obstacles: list[str],
    ) -> None:
        """Depth first. A skill has one version in a run: the first that is chosen."""
        obstacles += package.obstacles
        path = (*above, package.name)
        for name, wanted in package.manifest.dependencies.skills.items():
            if name in path or len(path) > _MAX_DEPTH:
                raise invalid(
                    f"the dependencies circle or go too deep: {' > '.join((*path, name))}"
                )
            skill = chosen.get(name) or next(self._fitting(name, wanted, arriving), None)
            if skill is None:
                obstacles.append(f"{package.name} needs the skill {name}@{wanted}; import it")
            elif not versions.matching([skill.version], wanted):
                clash = f"but another part takes {skill.version}"
                obstacles.append(f"{package.name} needs {name}@{wanted}, {clash}")
            elif name not in chosen:
                chosen[name] = skill
                self._resolve(skill, arriving, chosen, path, obstacles)

    def _fitting(self, name: str, wanted: str, arriving: Sequence[Package]) -> Iterator[Package]:
        coming = {each.version: each for each in arriving if each.name == name}
        for version in reversed(versions.matching([*self.versions(name), *coming], wanted)):
            if not (package := coming.get(version) or self.get(name, version)).is_agent:
                yield package

    def _is_new(self, package: Package, content: str) -> bool:
        if package.name in bundled() and content == integrity(bundled()[package.name]):
            return False
        _require_free(package)
        row = self._row(package.name, package.version)
        if row and row["integrity"] != content:
            raise Refusal(
                "version_taken",
                f"{package.identity} was published with other content; give this a higher version",
            )
        return not (row and row["archive"])

    def _require_later(self, package: Package) -> None:
        for latest in self.versions(package.name)[-1:]:
            if versions.compare(package.version, latest) <= 0:
                raise Refusal(
                    "version_taken",
                    f"{package.name} is at {latest}, and versions only go forward; "
                    f"give this a higher one than {package.version}",
                )

    def _store(
        self,
        package: Package,
        version: str,
        content: str,
        signer: Signer | None = None,
        bundle: bytes | None = None,
    ) -> None:
        data = {"name": package.name, "version": version, "integrity": content}
        proof = {"signer": signer and signer.key_id, "trusted": bool(signer and signer.trusted)}
        event = self._record.append(
            package.name,
            "package.added",
            OWNER.principal,
            data | proof,
            blobs={"archive": package.archive} | ({"bundle": bundle} if bundle else {}),
            erases=_blobs(self._row(package.name, version)),
        )
        self._in_use[event.blobs["archive"]] = package

    def _row(self, name: str, version: str) -> sqlite3.Row | None:
        query = "SELECT * FROM packages WHERE name = ? AND version = ?"
        row: sqlite3.Row | None = self._record.one(query, name, version)
        return row

    def _require_row(self, name: str, version: str) -> sqlite3.Row:
        if (row := self._row(name, version)) and row["archive"]:
            return row
        raise Refusal("unknown_version", f"{name} has no {version}; see `waypost agent list`")


def _blobs(row: sqlite3.Row | None) -> list[bytes]:
    return [row[role] for role in ("archive", "bundle") if row and row[role]]


def _require_free(package: Package) -> None:
    if package.name.startswith("@waypost/"):
        raise Refusal("built_in", "the scope @waypost is for built-in packages; rename this one")
