"""Agents' packages and bundles, as ZIPs and as the files in a sound one, and apps' packages."""

import json
import zlib
from contextlib import suppress
from importlib.resources import files

from nacl.signing import SigningKey

from tests.daemon.agent.helpers import agent, form, skill, zipped
from tests.fuzz.trees import reshaped_json
from tests.microapps.helpers import LIBRARY, parse
from waypost.daemon.agent.packages import archive, signatures
from waypost.daemon.agent.packages.bundle import Bundle, integrity
from waypost.daemon.agent.packages.package import Package
from waypost.daemon.apps import wire
from waypost.mesh import Identity
from waypost.providers.contract.errors import Refusal

ZIP, FILES, APP, SIGNED_APP = b"z", b"f", b"a", b"s"
_KEY, _AUTHOR = SigningKey(bytes(32)), Identity(bytes(32))
_TRUSTED = {signatures.key_id(bytes(_KEY.verify_key)): bytes(_KEY.verify_key)}


def seeds():
    bundled = files("waypost.daemon.agent.packages") / "bundled"
    packages = [
        {each.name: each.read_text("utf-8") for each in (bundled / name).iterdir()}
        for name in ("field-notes", "morning-brief", "triage")
    ]
    inputs = form(
        ["n"],
        n={"type": "integer", "minimum": 1, "multipleOf": 2, "default": 4},
        s={"type": "string", "pattern": "^a+$", "default": "a", "enum": ["a"]},
        r={"$ref": "#/properties/n", "default": 2},
        l={"type": "array", "items": {"anyOf": [{"type": "null"}]}, "default": [None]},
    )
    needs = {"skills": {"@farm/tone": "^1.0.0"}}
    packages += [skill(), agent(input=inputs, output=inputs, dependencies=needs, timeout=30)]
    bundle = Bundle(Package(zipped(packages[-1])), [Package(zipped(skill()))])
    signature = signatures.sign(bundle, _KEY)
    signed = bundle.write(signature)
    packages += [packages[-1] | {"signature.sig": signature.decode()}]
    packages += [{path: content.decode() for path, content in archive.Zip(signed).items()}]
    for package in packages:
        tree = {p: json.loads(text) if text[0] == "{" else text for p, text in package.items()}
        yield FILES + json.dumps(tree).encode()
    yield from (ZIP + each for each in (zipped(agent()), Package.of(bundle.root.files).archive))
    yield ZIP + signed
    app = parse(LIBRARY["poll"])
    yield APP + wire.AppPackage.sign(app, _AUTHOR).body
    yield SIGNED_APP + json.dumps(app.manifest.to_data(fixtures=False)).encode()


def reshape(data, random):
    return data[:1] + reshaped_json(data[1:], random)


def check(data):
    layer, body = data[:1], data[1:]
    if layer == SIGNED_APP:
        packed = zlib.compress(body, wbits=-zlib.MAX_WBITS)
        _open_app(
            b"\0" + bytes.fromhex(_AUTHOR.key) + _AUTHOR.sign(b"waypost app", packed) + packed
        )
    elif layer == APP:
        _open_app(body)
    else:
        _open_bundle(_zipped(body) if layer == FILES else body)


def _zipped(body):
    try:
        tree = json.loads(body).items()
        return zipped({p: v if isinstance(v, str) else json.dumps(v) for p, v in tree})
    except (ValueError, AttributeError, IndexError, RecursionError):
        return body


def _open_app(body):
    try:
        code = wire.AppPackage.open(body).code
    except Refusal:
        return
    again = wire.AppPackage.open(wire.AppPackage.sign(code, _AUTHOR).body)
    assert again.code.manifest.hash == code.manifest.hash


def _open_bundle(data):
    try:
        bundle = Bundle.read(data)
        "".join([*bundle.root.obstacles, *bundle.root.caveats]).encode()
        with suppress(Refusal):
            signatures.signer_of(bundle, _TRUSTED)
        written = bundle.write()
    except Refusal:
        return
    assert integrity(Bundle.read(written).root) == integrity(bundle.root)
