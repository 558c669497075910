"""Changes one part of a JSON or CBOR value. Changing bytes alone seldom alters a type."""

import json
import math
from fractions import Fraction

import cbor2

_AWKWARD = (
    *(None, True, False, 0, 1, -1, 255, 1 << 31, 1 << 53, 1 << 63, -(1 << 63) - 1, 10**400),
    *(0.0, 0.5, -0.5, 1e-320, 1e18, 1e308, -1e308, math.inf, math.nan),
    *("", " ", "a", "0", "-1", "1e999", "nan", "9" * 5000, "é" * 300, "a" * 3000, "²", "\0", "\n"),
    *("\u202e", "%", "*", '"', "'", "..", "a/b", "{", "$", "(", "\\", "#", "!", ":", "@", "a:b"),
    *("999999999w", "9999-12-31 23:59", "0001-01-01", [], {}, [[]], [None], [""], {"": ""}),
)


def reshaped(tree, random, strange=("\ud800",)):
    """`strange` holds values that only this encoding can carry."""
    holder = [tree]
    places = list(_places(holder))
    parent, key = random.choice(places[1:] or places)
    value = random.choice([*_AWKWARD, *strange * 3])
    other_parent, other_key = random.choice(places)
    other = other_parent[other_key]
    match random.randrange(10), parent[key]:
        case 0, _ if parent is not holder:
            del parent[key]
        case 1, old:
            parent[key] = [old] * random.choice([1, 2, 70])
        case 2, _ if not isinstance(other, dict | list):
            parent[key] = other
        case 3, old if isinstance(parent, dict) and isinstance(value, str):
            parent[value] = parent.pop(key)
        case 4 | 5, str(old) if isinstance(value, str):
            at = random.randint(0, len(old))
            parent[key] = old[:at] + value + old[at + random.randrange(3) :]
        case _:
            parent[key] = value.copy() if isinstance(value, dict | list) else value
    return holder[0]


def _places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from _places(tree[key])


def reshaped_json(data, random):
    return json.dumps(reshaped(json.loads(data), random)).encode()


def reshaped_cbor(data, random):
    strange = (b"", b"\0", b"\1" * 4, b"\xff" * 32, cbor2.undefined, Fraction(1, 3), frozenset([1]))
    return cbor2.dumps(reshaped(cbor2.loads(data), random, strange))
