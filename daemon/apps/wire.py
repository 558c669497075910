"""What apps send between nodes: signed packages, and edits to shared records. See docs/apps.md."""

import json
import math
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from hashlib import blake2b
from typing import Any, Self

import cbor2

from ... import microapps
from ...mesh.identity import KEY_BYTES, SIGNATURE_BYTES, Identity, is_signed
from ...microapps import Manifest
from ...microapps.language.values import MAX_TEXT_CHARS, Kind
from ...microapps.manifest.parts import Field
from ...providers.contract.errors import Refusal
from .tables import Edit, Shift

_SIGNED_AS = b"waypost app"
_MAX_INFLATED_BYTES = 2 * microapps.MAX_MANIFEST_BYTES
_PLACE_BYTES, _SHAPE_BYTES = 4, 2
PLACE_END = 1 + _PLACE_BYTES
HEAD_BYTES = PLACE_END + _SHAPE_BYTES
_MAX_STAMP = 1 << 53
_BY = Field()


class Payload(IntEnum):
    PACKAGE = 0
    EDITS = 1


def _deflated(data: bytes) -> bytes:
    return zlib.compress(data, level=9, wbits=-zlib.MAX_WBITS)


def inflated(data: bytes) -> bytes:
    """Raises `ValueError`."""
    inflater = zlib.decompressobj(wbits=-zlib.MAX_WBITS)
    try:
        whole = inflater.decompress(data, _MAX_INFLATED_BYTES)
    except zlib.error as error:
        raise ValueError(error) from None
    if not inflater.eof:
        raise ValueError("cut short, or too large")
    return whole


@dataclass(frozen=True, slots=True)
class AppPackage:
    """A manifest without its fixtures, inputs or data. Whoever passes it on keeps its signature."""

    signer: str
    code: microapps.App
    body: bytes

    @classmethod
    def sign(cls, code: microapps.App, identity: Identity) -> Self:
        data = code.manifest.to_data(fixtures=False)
        packed = _deflated(json.dumps(data, separators=(",", ":"), ensure_ascii=False).encode())
        head = bytes([Payload.PACKAGE]) + bytes.fromhex(identity.key)
        return cls(identity.key, code, head + identity.sign(_SIGNED_AS, packed) + packed)

    @classmethod
    def open(cls, body: bytes) -> Self:
        """Raises `Refusal`."""
        signer, rest = body[1 : 1 + KEY_BYTES].hex(), body[1 + KEY_BYTES :]
        signature, packed = rest[:SIGNATURE_BYTES], rest[SIGNATURE_BYTES:]
        if not is_signed(signer, _SIGNED_AS, packed, signature):
            raise Refusal("invalid_package", "it is not as its author signed it; ask for it again")
        try:
            data = json.loads(inflated(packed).decode())
        except (ValueError, RecursionError):
            raise Refusal("invalid_package", "it holds no manifest; ask for it again") from None
        return cls(signer, microapps.from_data(data), body)


def edits_head(manifest: Manifest, name: str) -> bytes:
    """Names an app's records and their shape, so that an edit need carry no field's name."""
    records = manifest.records[name]
    shape = [records.key, *([key, f.type, f.options] for key, f in records.fields.items())]
    return (
        bytes([Payload.EDITS])
        + blake2b(f"{manifest.name}/{name}".encode(), digest_size=_PLACE_BYTES).digest()
        + blake2b(cbor2.dumps(shape), digest_size=_SHAPE_BYTES).digest()
    )


def pack_edits(manifest: Manifest, name: str, edits: Iterable[Edit]) -> bytes:
    fields, items = _fields(manifest, name), []
    for edit in edits:
        item: list[object] = [edit.id, edit.stamp]
        if edit.values is not None:
            given = sum(2 << n for n, key in enumerate(fields) if key in edit.values)
            item += [given | edit.is_added, *(edit.values[k] for k in fields if k in edit.values)]
        items.append(item)
    return edits_head(manifest, name) + _deflated(cbor2.dumps(items, canonical=True))


def unpack_edits(manifest: Manifest, name: str, body: bytes) -> list[Edit]:
    """Raises `ValueError` unless every value is one that the app could have stored itself."""
    return [_edit(_fields(manifest, name), item) for item in _items(body)]


def stamps_in(body: bytes) -> Iterator[tuple[str, int]]:
    """Each edit's record and stamp, which can be read without knowing its shape."""
    with suppress(ValueError):
        for item in _items(body):
            match item:
                case [str(id_), int(stamp), *_]:
                    yield id_, stamp


def _items(body: bytes) -> list[object]:
    try:
        items = cbor2.loads(inflated(body[HEAD_BYTES:]), max_depth=3)
    except cbor2.CBORDecodeError as error:
        raise ValueError(error) from None
    if not isinstance(items, list):
        raise ValueError("no list of edits")
    return items


def _fields(manifest: Manifest, name: str) -> dict[str, Field]:
    return {"by": _BY, **manifest.records[name].fields}


def _edit(fields: dict[str, Field], item: object) -> Edit:
    match item:
        case [str(id_), int(stamp), *_] if not (0 < stamp < _MAX_STAMP and _fits(_BY, id_)):
            pass
        case [str(id_), int(stamp)]:
            return Edit(id_, stamp, None)
        case [str(id_), int(stamp), int(given), *rest] if rest:
            names = [key for n, key in enumerate(fields) if given & 2 << n]
            values: dict[str, Any] = dict(zip(names, rest, strict=True))
            if all(_fits(fields[key], value) for key, value in values.items()):
                values |= {k: Shift(*v) for k, v in values.items() if isinstance(v, list)}
                return Edit(id_, stamp, values, bool(given & 1))
    raise ValueError("not an edit to these records")


def _fits(field: Field, value: object) -> bool:
    if value is None:
        return field is not _BY
    if isinstance(value, list):
        is_shift = field.kind is Kind.NUMBER and [*map(type, value)] == [float, int, int]
        return is_shift and all(abs(part) < _MAX_STAMP for part in value) and value[-1] >= 0
    if field.kind is Kind.TEXT:
        is_option = not field.options or value in ("", *field.options)
        return isinstance(value, str) and len(value) <= MAX_TEXT_CHARS and is_option
    if field.kind is Kind.YESNO:
        return isinstance(value, bool)
    return (type(value) is float and math.isfinite(value)) or (
        type(value) is int and abs(value) < _MAX_STAMP
    )
