"""A manifest as a JSON tree in which every piece names its type, down to an expression's operands.

The pieces are the manifest's own classes, so a key that the manifest gains is a block at once.
"""

import json
import json.decoder
import json.scanner
import re
from dataclasses import fields, is_dataclass
from typing import Annotated, Any, get_args, get_origin

from ..language import syntax
from ..language.values import Kind
from ..manifest.model import Manifest
from ..manifest.parts import Part
from ..wording import Fault, unknown
from .placed import Mistake, Placed

_MAX_DEPTH = 64
_PIECES = {
    "literal": "a kind (text, number, yesno or duration) and a value of it that is not negative",
    "name": "a name",
    "get": "a table and a field",
    "call": "a function and a list of args",
    "unary": "an op (not or -) and an operand",
    "binary": f"an op ({' '.join(syntax.PRECEDENCE)}), a left and a right",
    "template": "a list of parts, each a text or an expression",
}


def _tag(shape: type) -> str:
    return "app" if shape is Manifest else re.sub(r"\B(?=[A-Z])", "_", shape.__name__).lower()


def _shapes(shape: type[Part]) -> dict[str, type[Part]]:
    below = shape.__subclasses__()
    found = {tag: leaf for each in below for tag, leaf in _shapes(each).items()}
    return found if below else {_tag(shape): shape}


_SHAPES = _shapes(Part)


def write(manifest: Manifest) -> str:
    return json.dumps(_block(manifest), indent=1) + "\n"


def _block(value: Any) -> Any:
    if isinstance(value, Part):
        given = {
            name.rstrip("_"): _block(getattr(value, name))
            for name, field in type(value).model_fields.items()
            if getattr(value, name) != field.get_default(call_default_factory=True)
        }
        return {"block": _tag(type(value)), **given}
    if is_dataclass(value):
        given = {field.name: _block(getattr(value, field.name)) for field in fields(value)}
        return {"block": _tag(type(value)), **given}
    if isinstance(value, dict):  # A list, since order matters and JavaScript reorders keys.
        return [{"block": "entry", "name": str(k), "value": _block(v)} for k, v in value.items()]
    return [_block(item) for item in value] if isinstance(value, tuple) else value


def read(source: str, origin: str) -> Placed:
    try:
        root = _Decoder().decode(source)
    except json.JSONDecodeError as error:
        mend = "blocks are strict JSON, so check the commas and double quotes"
        raise Mistake(error.pos, f"{error.msg}; {mend}") from None
    except RecursionError:
        raise Mistake(0, "the lists are nested too deeply; simplify them") from None
    if root.get("block") != "app":
        raise Mistake(root.offset, 'the outermost block must be {"block": "app", ...}')
    return _part(root, Manifest)


class _Decoder(json.JSONDecoder):
    """The standard parser, made to note where each object begins."""

    def __init__(self) -> None:
        super().__init__(parse_int=float, object_pairs_hook=list)
        self._depth = 0
        self.parse_object = self._object
        self.scan_once = json.scanner.py_make_scanner(self)  # type: ignore[attr-defined]

    def _object(self, at: tuple[str, int], *rest: Any) -> tuple[Placed, int]:
        found = Placed(at[1] - 1)
        if self._depth == _MAX_DEPTH:
            raise Mistake(found.offset, f"nested more than {_MAX_DEPTH} blocks deep; simplify it")
        self._depth += 1
        pairs, end = json.decoder.JSONObject(at, *rest)  # type: ignore[attr-defined]
        self._depth -= 1
        for key, value in pairs:
            found.put(key, value, value.offset if isinstance(value, Placed) else found.offset)
        return found, end


def _part(block: Placed, shape: type[Part]) -> Placed:
    known = {name.rstrip("_"): field.annotation for name, field in shape.model_fields.items()}
    data = Placed(block.offset)
    for key, value in block.items():
        if key in known:
            data.put(key, _plain(value, known[key], block.offset), block.offsets[key])
        elif key != "block":
            raise Mistake(block.offset, f"{_tag(shape)}: {unknown('key', key, known)}")
    return data


def _plain(value: Any, annotation: Any, offset: int) -> Any:
    if get_origin(annotation) is Annotated:
        return _plain(value, get_args(annotation)[0], offset)
    if isinstance(value, list):
        if get_origin(annotation) is dict:
            return _entries(value, get_args(annotation)[1], offset)
        if any(isinstance(item, list) for item in value) and get_origin(annotation) is not tuple:
            raise Mistake(offset, "a list here holds no lists; remove the inner brackets")
        inner = get_args(annotation)[0] if get_origin(annotation) is tuple else None
        return [_plain(item, inner, offset) for item in value]
    if not isinstance(value, Placed):
        return value
    if "block" not in value:
        raise Mistake(value.offset, 'this has no type; add "block", as in {"block": "field"}')
    if (tag := str(value["block"])) in _SHAPES:
        return _part(value, _SHAPES[tag])
    if tag not in _PIECES:
        raise Mistake(value.offset, unknown("block", tag, [*_SHAPES, *_PIECES]))
    if tag == "template" and value.keys() == {"block", "parts"} and type(value["parts"]) is list:
        parts = (p if isinstance(p, str) else _tree(p, value.offset) for p in value["parts"])
        return str(syntax.Template(tuple(parts)))
    return str(_tree(value, offset))


def _entries(entries: list[Any], annotation: Any, offset: int) -> Placed:
    data = Placed(offset)
    for entry in entries:
        at = entry.offset if isinstance(entry, Placed) else offset
        match entry:
            case {"block": "entry", "name": str(name), "value": value, **rest} if not rest:
                data.put(name, _plain(value, annotation, at), at)
            case _:
                raise Mistake(at, 'expected {"block": "entry", "name": "...", "value": ...}')
    return data


def _tree(block: Any, offset: int) -> syntax.Expression:
    """Takes only a tree that reads back as itself, so that no name can hide an expression."""
    tag = str(block.get("block")) if isinstance(block, Placed) else ""
    at = block.offset if tag else offset
    if tag not in _PIECES:
        raise Mistake(at, unknown("piece of an expression", tag, _PIECES))
    tree = _piece(block, at)
    try:
        if (
            tree
            and len(block) == len(fields(tree)) + 1
            and syntax.parse_expression(str(tree)) == tree
        ):
            return tree
    except Fault as fault:
        raise Mistake(at, f"{tag}: {fault}") from None
    raise Mistake(at, f"a {tag} block has {_PIECES[tag]}; give it just that, in lower case")


def _piece(block: Placed, at: int) -> syntax.Expression | None:
    match block:
        case (
            {"block": "literal", "kind": "text" as kind, "value": str() as value}
            | {"block": "literal", "kind": "yesno" as kind, "value": bool() as value}
            | {"block": "literal", "kind": "number" | "duration" as kind, "value": float() as value}
        ):
            return syntax.Literal(value, Kind(kind))
        case {"block": "name", "name": str(name)}:
            return syntax.Name(name)
        case {"block": "get", "table": table, "field": str(field)}:
            return syntax.Get(_tree(table, at), field)
        case {"block": "call", "function": str(function), "args": list(args)}:
            return syntax.Call(function, tuple(_tree(arg, at) for arg in args))
        case {"block": "unary", "op": "not" | "-" as op, "operand": operand}:
            return syntax.Unary(op, _tree(operand, at))
        case {"block": "binary", "op": str(op), "left": a, "right": b} if op in syntax.PRECEDENCE:
            return syntax.Binary(op, _tree(a, at), _tree(b, at))
    return None
