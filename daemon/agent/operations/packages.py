"""Agent packages: importing, publishing and exporting them, and whose signatures count."""

import base64
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from pydantic import Base64Bytes

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.slices import Slices, outside
from ...serve.api.table import Json, operation
from ..instances.instances import store_values, stored_values
from ..instances.reads import only_reads
from ..instances.runs import asked_actions
from ..packages.bundle import Bundle
from ..packages.manifest import Line
from ..packages.package import Package
from ..packages.store import DRAFT, PackageStore, bundled
from ..service import Agent

_KEY_BYTES = 32


def encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _summary(core: Core, name: str, version: str) -> Json:
    packages = core[Agent].packages
    package = packages.get(name, version)
    return {
        "name": name,
        "version": package.version,
        "title": package.manifest.display_name or name,
        "description": package.description,
        "type": package.manifest.type,
        "draft": version == DRAFT,
        "versions": packages.versions(name) + [DRAFT] * packages.has(name, DRAFT),
    }


def _details(core: Core, name: str, version: str) -> Json:
    packages = core[Agent].packages
    package, signer = packages.get(name, version), packages.signer(name, version)
    skills, obstacles = packages.resolve(package)
    parts = [package, *(packages.get(*pin) for pin in skills.items())]
    values, locked = stored_values(core[Agent].instances.settings(name))
    return _summary(core, name, version) | {
        "signer": signer and asdict(signer),
        "skills": skills,
        "actions": asked_actions(package),
        "input": package.input_schema,
        "output": package.output_schema,
        "values": values,
        "locked": locked,
        "cannot_run": obstacles,
        "caveats": [caveat for each in parts for caveat in each.caveats]
        + [f"{name}: {each}" for each in _unserved(core, package)],
    }


def _unserved(core: Core, package: Package) -> Iterator[str]:
    catalogue = core.executor.catalogue
    tried = (action for case in package.evaluations for action in case.actions)
    for action in dict.fromkeys([*asked_actions(package), *tried]):
        if action not in (*catalogue.names(), "*"):
            yield f"this node has no action {action}"
    for read in package.manifest.extension.reads:
        if read.action in catalogue.names() and not only_reads(read, catalogue):
            yield f"{read.action} has an effect, so it is not run as one of its reads"


@operation("agent.list", offline=True)
def agents(core: Core, skills: bool = False) -> Slices[list[Json]]:
    """Each agent at its latest version, the default assistant first; or each skill."""
    packages, found = core[Agent].packages, []
    for name, version in packages.latest():
        if name in bundled() or packages.has(name, version):  # It may be removed meanwhile.
            found.append(_summary(core, name, version))
        yield None
    return [each for each in found if (each["type"] == "skill") == skills]


@operation("agent.show", offline=True)
def show(core: Core, agent: str) -> Slices[Json]:
    """What a package takes, gives and asks for, and what of it cannot run here."""
    name, version = core[Agent].packages.find(agent)
    _held = yield from core[Agent].packages.load(name, version)
    return _details(core, name, version)


@operation("agent.import", offline=True)
def import_package(
    core: Core, archive: Base64Bytes, draft: bool = False, signed: bool = False
) -> Slices[Json]:
    """Take in an AFPS package or bundle, in base64. It is granted nothing."""
    bundle = yield from outside(Bundle.read, archive)
    if not draft:
        _held = yield from core[Agent].packages.add(bundle, signed=signed)
    elif bundle.archive or signed:
        raise Refusal("invalid_params", "a draft is one package, and has no signature")
    else:
        yield from core[Agent].packages.save_draft(bundle.root)
    yield None  # Storing a large one is enough for a turn.
    return _details(core, bundle.root.name, DRAFT if draft else bundle.root.version)


@operation("agent.publish", offline=True)
def publish(core: Core, agent: str, version: str | None = None) -> Slices[Json]:
    """Freeze a package's draft as a version that is higher than all before."""
    package = yield from core[Agent].packages.publish(core[Agent].packages.find(agent)[0], version)
    return _details(core, package.name, package.version)


@operation("agent.export", offline=True)
def export(
    core: Core, agent: str, bundle: bool = False, line: Line = "2.0", sign: bool = False
) -> Slices[Json]:
    """A package in base64, alone or in a bundle with its skills."""
    packages = core[Agent].packages
    name, version = packages.find(agent)

    def read(store: PackageStore) -> tuple[Package, str]:
        root = store.get(name, version)
        return root, encoded(store.export(name, version, whole=bundle, line=line, signed=sign))

    package, archive = yield from packages.read_outside(read)
    converted = package.manifest.line != line
    return _summary(core, name, version) | {"archive": archive, "converted": converted}


@operation("agent.remove", offline=True)
def remove(core: Core, agent: str) -> Json:
    """Remove one version that no instance uses. Its number stays taken."""
    packages = core[Agent].packages
    name, version = packages.find(agent)
    for instance in core[Agent].instances.using(name, version):
        raise Refusal("in_use", f"the instance {instance.name} uses it; delete that first")
    removed = _summary(core, name, version)
    packages.remove(name, version)
    if name not in packages.names():
        settings = core[Agent].instances.settings(name)
        settings.drop(settings.entries())
    return removed


@operation("agent.set", offline=True)
def set_values(
    core: Core,
    agent: str,
    values: dict[str, Any] | None = None,
    lock: bool = False,
    unset: tuple[str, ...] = (),
) -> Json:
    """Store inputs for all of an agent's instances. No caller may set one that is locked."""
    name, version = core[Agent].packages.find(agent)
    settings = core[Agent].instances.settings(name)
    store_values(settings, core[Agent].packages.get(name, version), values or {}, lock, unset)
    return _details(core, name, version)


@operation("agent.trust", offline=True)
def trust(core: Core, add: tuple[Base64Bytes, ...] = (), remove: tuple[str, ...] = ()) -> Json:
    """Change the keys whose signatures count, and list them as a trust root."""
    packages = core[Agent].packages
    if any(len(key) != _KEY_BYTES for key in add):
        raise Refusal("invalid_params", f"a key is {_KEY_BYTES} bytes in base64; copy all of it")
    for signer in remove:
        packages.distrust(signer)
    for key in add:
        packages.trust(key)
    keys, own = packages.trusted_keys().items(), packages.public_key
    shown = [{"keyId": id, "publicKey": encoded(key), "own": key == own} for id, key in keys]
    return {"keys": shown}
