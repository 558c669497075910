"""An instance as one archive: a checkpoint, or with its packages, a copy for another node.

It holds no grant, token, key, model or run, so importing one gives nobody any authority.
"""

import json
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from ....providers.contract.actions import Labels
from ....providers.contract.errors import Refusal
from ...kernel.slices import Slices, outside
from ...kernel.words.invalid import first_fault
from ..packages.archive import Files, Zip, check_path, invalid, pack
from ..packages.bundle import Bundle
from ..packages.store import DRAFT, PackageStore, bundled
from .instances import Instance, Instances
from .lineage import Change
from .workspace import MAX_CAP_BYTES, MAX_ENTRIES, MAX_PINNED_BYTES, STATE, Entry, Kind, Workspace

_INDEX = "instance.json"
_BUNDLE = "agent.afps-bundle"

_Word = Annotated[str, Field(max_length=200)]
_Few = Field(max_length=1000)


class _Item(BaseModel):
    model_config = ConfigDict(defer_build=True, allow_inf_nan=False)
    kind: Kind
    name: Annotated[str, AfterValidator(check_path)]
    version: int = Field(ge=1, lt=1 << 31)
    labels: tuple[Annotated[list[_Word], _Few], Annotated[list[tuple[_Word, _Word]], _Few]]
    time: float = Field(ge=0, lt=1 << 36)

    @classmethod
    def of(cls, entry: Entry) -> Self:
        labels: Any = entry.labels.to_data()
        return cls(
            kind=entry.kind, name=entry.name, version=entry.version, labels=labels, time=entry.time
        )


class _Index(BaseModel, defer_build=True):
    format: Literal[1] = 1
    name: str
    package: str
    version: str
    skills: dict[str, str]
    cap_bytes: int = Field(ge=0, le=MAX_CAP_BYTES)
    entries: list[_Item] = Field(max_length=MAX_ENTRIES)


_Contents = list[tuple[_Item, bytes]]


class Snapshots:
    """Makes and restores checkpoints, and exports and imports instances."""

    def __init__(self, instances: Instances, packages: PackageStore) -> None:
        self._instances = instances
        self._packages = packages

    def checkpoint(self, instance: Instance, name: str) -> Slices[None]:
        workspace = self._instances.workspace(instance)
        archive = yield from workspace.read_outside(
            lambda at: pack(_files(instance, _contents(at)))
        )
        self._instances.get(instance.id)  # It may have been deleted meanwhile.
        workspace.keep(Kind.CHECKPOINT, name, archive)

    def unpack(self, instance: Instance, name: str, spare: Workspace) -> Slices[_Index]:
        """Fills a spare workspace from a checkpoint, for `restore`."""
        index, contents = yield from self._instances.workspace(instance).read_outside(
            lambda at: _read(Zip(at.read(at.get(Kind.CHECKPOINT, name))))
        )
        yield from _fill(spare, contents)
        return index

    def restore(self, instance: Instance, index: _Index, spare: Workspace) -> Instance:
        """Its workspace and its package's version. Grants, runs and checkpoints stay."""
        for pin in {**index.skills, index.package: index.version}.items():
            self._packages.get(*pin)
        return self._settle(instance, index, spare)

    def export(self, instance: Instance) -> Slices[bytes]:
        if instance.version == DRAFT:
            raise Refusal("is_draft", "an instance of a draft cannot be exported; publish first")
        # The values that the owner set for the whole agent go along, as the instance's own.
        values, locked = self._instances.values(instance)
        contents = yield from self._instances.workspace(instance).read_outside(_contents)
        contents = [each for each in contents if each[0].kind is not Kind.VALUE]
        for name, value in values.items():
            item = _Item(kind=Kind.VALUE, name=name, version=1, labels=([], []), time=0)
            contents.append((item, json.dumps([value, name in locked]).encode()))

        def write(packages: PackageStore) -> bytes:
            skills = [packages.get(*pin) for pin in instance.skills.items()]
            bundle = Bundle(packages.get(instance.package, instance.version), skills)
            return pack({**_files(instance, contents), _BUNDLE: bundle.write()})

        return (yield from self._packages.read_outside(write))

    def adopt(self, archive: bytes, principal: str, name: str | None = None) -> Slices[Instance]:
        """All is checked before anything is kept. The instance is added once it is whole."""
        index, contents, bundle = yield from outside(_read_export, archive)
        root, skills = bundle.root, {each.name: each.version for each in bundle.others}
        if not root.is_agent or any(each.obstacles for each in (root, *bundle.others)):
            raise Refusal("cannot_run", f"{root.name} cannot run here; import it to see why")
        name = self._instances.check_name(name or index.name, principal, root.name)
        if root.name not in bundled():  # This node's own may be of another release.
            # The store's cache is weak, so this name keeps the packages in memory until the end.
            _held = yield from self._packages.add(bundle, forward=False)
        index = index.model_copy(update={"version": root.version, "skills": skills})
        with self._instances.leftovers.spare(principal) as spare:
            yield from _fill(spare, contents)
            self._packages.get(root.name, root.version)  # It may have been removed meanwhile.
            instance = self._instances.plan(name, principal, root.name, root.version, skills)
            return self._settle(self._instances.add(instance), index, spare)

    def _settle(self, instance: Instance, index: _Index, spare: Workspace) -> Instance:
        (workspace := self._instances.workspace(instance)).swap(spare)
        cap_bytes = max(index.cap_bytes, workspace.used_bytes())
        changed = replace(instance, version=index.version, skills=index.skills, cap_bytes=cap_bytes)
        return self._instances.change(changed)


def _fill(workspace: Workspace, contents: _Contents) -> Slices[None]:
    for item, content in contents:
        labels = Labels.from_data(item.labels)
        workspace.append(item.kind, item.name, item.version, content, labels, item.time)
        yield None


def _contents(workspace: Workspace) -> _Contents:
    return [(_Item.of(each), workspace.read(each)) for each in workspace.entries(*STATE)]


def _files(instance: Instance, contents: _Contents) -> Files:
    index = _Index(
        name=instance.name,
        package=instance.package,
        version=instance.version,
        skills=dict(instance.skills),
        cap_bytes=instance.cap_bytes,
        entries=[item for item, _ in contents],
    )
    entries = {f"entries/{n}": content for n, (_, content) in enumerate(contents)}
    return {_INDEX: index.model_dump_json(indent=1).encode(), **entries}


def _read_export(archive: bytes) -> tuple[_Index, _Contents, Bundle]:
    index, contents = _read(files := Zip(archive))
    if _BUNDLE not in files:
        raise invalid(f"{_BUNDLE} is missing; export the instance again")
    return index, contents, Bundle.read(files[_BUNDLE])


def _read(files: Files) -> tuple[_Index, _Contents]:
    try:
        index = _Index.model_validate_json(files[_INDEX])
        contents = [(item, files[f"entries/{n}"]) for n, item in enumerate(index.entries)]
        stored_value = TypeAdapter(tuple[Any, bool])
        for item, content in contents:
            if item.kind is Kind.VALUE:
                stored_value.validate_json(content)
            elif item.kind is Kind.CHANGE:
                Change.model_validate_json(content)
    except KeyError as error:
        mend = "a package goes to `waypost agent import`"
        raise invalid(f"this is no exported instance: it lacks {error.args[0]}; {mend}") from None
    except ValidationError as error:
        raise invalid(f"{_INDEX}: {first_fault(error)}") from None
    _require_fit(contents)
    return index, contents


def _require_fit(contents: _Contents) -> None:
    keys = {(i.kind, i.name, i.version * (i.kind is Kind.ARTIFACT)) for i, _ in contents}
    if len(keys) < len(contents) or any(item.kind not in STATE for item, _ in contents):
        raise invalid(f"{_INDEX} repeats an entry, or holds a checkpoint")
    numbers = [item.name for item, _ in contents if item.kind is Kind.CHANGE]
    if numbers != [str(number + 1) for number in range(len(numbers))]:
        raise invalid(f"{_INDEX} has a gap in its lineage")
    pinned = sum(len(content) for item, content in contents if item.kind is Kind.PIN)
    if pinned > MAX_PINNED_BYTES or sum(len(content) for _, content in contents) > MAX_CAP_BYTES:
        raise Refusal("too_large", "it holds more than any workspace may")
