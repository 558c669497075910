"""What the owner puts into a workspace and takes out of it, and sharing artifacts."""

from typing import Annotated

from pydantic import Base64Bytes, Field

from ....providers.contract.actions import Labels
from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import OWNER
from ...kernel.slices import Slices
from ...serve.api.callers import Caller
from ...serve.api.table import Json, operation
from ...serve.operations.actors import principal_of
from ..instances import Entry, Instance, Kind, Workspace
from ..instances.instances import VIA
from ..instances.memory import recall
from ..instances.passages import is_text
from ..service import Agent
from .instances import names_of
from .packages import encoded

_NAMED = Kind.FILE, Kind.ARTIFACT, Kind.NOTE, Kind.PIN, Kind.CHECKPOINT
_OUTSIDE = "outside"
"""The author of a file that the owner has put in, but did not write."""


def _workspace(core: Core, instance: str) -> Workspace:
    return core[Agent].instances.workspace(core[Agent].instances.get(instance))


def _outline(entry: Entry) -> Json:
    return {
        "name": entry.name,
        "version": entry.version,
        "size_bytes": entry.size,
        "time": entry.time,
    }


def _show(core: Core, entry: Entry) -> Json:
    return _outline(entry) | {
        "kind": entry.kind,
        "authors": names_of(core, sorted(entry.labels.authors)),
        "private": sorted(action for action, _field in entry.labels.private),
        "shared_with": names_of(core, entry.readers),
    }


@operation("instance.files", offline=True)
def files(core: Core, instance: str) -> list[Json]:
    """Every entry of a workspace, with its labels."""
    return [_show(core, entry) for entry in _workspace(core, instance).entries()]


@operation("instance.put", offline=True)
def put(
    core: Core, instance: str, name: str, content: Base64Bytes, untrusted: bool = False
) -> Json:
    """Put a file into a workspace. If it is untrusted, effects after reading it are held."""
    labels = Labels(frozenset([_OUTSIDE if untrusted else OWNER.principal]))
    entry = _workspace(core, instance).keep(Kind.FILE, name, content, labels)
    return _show(core, entry) | {"is_text": is_text(content)}


def _kind_of(workspace: Workspace, name: str) -> Kind:
    """A file comes first, since an artifact is often published under its file's name."""
    kinds = [kind for kind in _NAMED if workspace.versions(kind, name)]
    if not kinds:
        raise Refusal("unknown_entry", f"there is no {name[:80]!r}; see `waypost instance files`")
    if kinds[1:] and kinds[0] is not Kind.FILE:
        raise Refusal("ambiguous_name", f"say which, with --kind: {', '.join(kinds)}")
    return kinds[0]


@operation("instance.get", offline=True)
def get(
    core: Core, instance: str, name: str, kind: Kind | None = None, version: int | None = None
) -> Json:
    """One entry of a workspace, with its content in base64."""
    workspace = _workspace(core, instance)
    entry = workspace.get(kind or _kind_of(workspace, name), name, version)
    return _show(core, entry) | {"content": encoded(workspace.read(entry))}


@operation("instance.forget", offline=True)
def forget(core: Core, instance: str, name: str, kind: Kind | None = None) -> Json:
    """Erase all versions of one entry."""
    if kind is Kind.CHANGE:
        raise Refusal("invalid_params", "the lineage is kept whole; see `waypost instance undo`")
    workspace = _workspace(core, instance)
    entry = workspace.get(kind or _kind_of(workspace, name), name)
    workspace.drop(workspace.versions(entry.kind, name))
    return _show(core, entry)


@operation("instance.search", offline=True)
def search(
    core: Core, instance: str, words: str, limit: Annotated[int, Field(gt=0, le=100)] = 10
) -> Slices[list[Json]]:
    """The passages of an instance's notes and files that match best."""
    found = yield from _workspace(core, instance).read_outside(lambda at: recall(at, words, limit))
    return [
        _show(core, each.source) | {"text": each.text, "citation": each.citation} for each in found
    ]


@operation("artifact.share", offline=True)
def share(
    core: Core, instance: str, name: str, who: str, version: int | None = None, end: bool = False
) -> Json:
    """Let a token read one version of an artifact, or copy it to `agent:INSTANCE` as a file."""
    source = core[Agent].instances.get(instance)
    workspace = core[Agent].instances.workspace(source)
    entry = workspace.get(Kind.ARTIFACT, name, version)
    if who.startswith(VIA) and not end:
        labels = entry.labels | Labels(frozenset([VIA + source.name]))
        target, path = _workspace(core, who.removeprefix(VIA)), f"from/{source.name}/{name}"
        return _show(core, target.keep(Kind.FILE, path, workspace.read(entry), labels))
    if not who.startswith(("token:", "device:")):
        mend = "a copy in a workspace goes with `waypost instance forget`"
        raise Refusal("invalid_params", f"share with token:NAME or agent:INSTANCE; {mend}")
    reader = principal_of(core, who)
    for each in workspace.versions(Kind.ARTIFACT, name) if end and not version else [entry]:
        workspace.share(each, [*{*each.readers} - {reader}, *[reader] * (not end)])
    return _show(core, workspace.get(Kind.ARTIFACT, name, version))


def _artifact(instance: Instance, entry: Entry) -> Json:
    return {"id": entry.id, "instance": instance.name, "instance_id": instance.id} | _outline(entry)


def _readable(core: Core, caller: Caller) -> list[tuple[Instance, Entry]]:
    instances = core[Agent].instances
    keepers = instances.select("id IN (SELECT keeper FROM entries WHERE kind = 'artifact')")
    return [
        (instance, entry)
        for instance in keepers
        for entry in instances.workspace(instance).entries(Kind.ARTIFACT)
        if caller.as_owner or caller.principal in (instance.principal, *entry.readers)
    ]


@operation("artifact.list", offline=True)
def artifacts(core: Core, caller: Caller) -> list[Json]:
    """The artifacts of the caller's own instances, and those that are shared with it."""
    return [_artifact(instance, entry) for instance, entry in _readable(core, caller)]


@operation("artifact.get", offline=True)
def artifact(core: Core, caller: Caller, id: int) -> Json:
    """One of those, with its content in base64."""
    for instance, entry in _readable(core, caller):
        if entry.id == id:
            content = core[Agent].instances.workspace(instance).read(entry)
            return _artifact(instance, entry) | {"content": encoded(content)}
    raise Refusal("unknown_id", f"no artifact that you may read has the id {id}")
