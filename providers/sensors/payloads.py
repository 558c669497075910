"""Finds the value in what a file, a program or a topic gave."""

import json
import math
import re

from ..contract.errors import Refusal

MAX_PAYLOAD_BYTES = 64 * 1024
MAX_TEXT_CHARS = 240

ABSENT_FIELD = "absent_field"

_ONE_WIRE = re.compile(r"[0-9a-f ]+: crc=[0-9a-f]{2} (YES|NO)\s+[0-9a-f ]+ t=(-?\d{1,6})\s*")
_EMPTY = "it is empty; check what writes it"
_NUMBER_AND_UNIT = re.compile(r"([-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?)\s*[^\d.,]*")
_THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def unreadable(cause: str) -> Refusal:
    return Refusal("unreadable_sensor", cause)


def pick(payload: bytes, field: str) -> object:
    """The whole text, or one field of it as JSON, such as `tanks.0.level`, in any letter case."""
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise unreadable(f"it holds over {MAX_PAYLOAD_BYTES >> 10} KiB; give it only the reading")
    if not payload.strip():
        raise unreadable(_EMPTY)
    try:
        text = payload.decode("utf-8-sig")
        found = json.loads(text) if field else text
    except UnicodeDecodeError:
        raise unreadable("it is not UTF-8; save it as that") from None
    except json.JSONDecodeError as error:
        raise unreadable(
            f"it is not JSON at line {error.lineno}, column {error.colno}; mend that, or for a "
            "bare value leave out --field"
        ) from None
    except (ValueError, RecursionError):
        raise unreadable("its JSON is too deep, or has too long a number; simplify it") from None
    if not field and (probe := _ONE_WIRE.fullmatch(text)):
        return _celsius(probe)
    for key in field.split(".") if field else ():
        found = _member(found, key)
    if found is None:
        raise unreadable(f"its {field} is null; check the sensor behind it")
    return found


def is_from(payload: bytes, where: str) -> bool:
    """Whether its JSON meets `FIELD=VALUE`, if there is such a condition."""
    field, _, wanted = where.partition("=")
    try:
        return not where or as_text(pick(payload, field.strip())).lower() == wanted.strip().lower()
    except Refusal:
        return False


def _celsius(probe: re.Match[str]) -> float:
    """From the two lines that Linux gives for a 1-Wire thermometer, such as a DS18B20."""
    if probe[1] == "NO":
        raise unreadable("the probe's checksum failed; check its wiring")
    return int(probe[2]) / 1000


def _member(parent: object, key: str) -> object:
    members: dict[str, object] = parent if isinstance(parent, dict) else {}
    if isinstance(parent, list):
        members = {str(index): each for index, each in enumerate(parent)}
    alike = [key] if key in members else [name for name in members if name.lower() == key.lower()]
    if len(alike) != 1:
        cause = f"it has no field {key!r}, but {_glimpse(list(members))}; see --field"
        raise Refusal(ABSENT_FIELD, cause)
    return members[alike[0]]


def as_number(found: object) -> float:
    """Takes a decimal comma and a unit after the number, as in `21,5 °C`."""
    text = str(int(found) if isinstance(found, bool) else found).strip().replace("−", "-")
    if not (match := _NUMBER_AND_UNIT.fullmatch(text)):
        raise unreadable(f"{_glimpse(text)} is not one number; see --field and --text")
    if _THOUSANDS_OR_DECIMAL.fullmatch(match[1]):
        raise unreadable(f"the comma in {match[1]} may mark thousands or decimals; use a point")
    return finite(float(match[1].replace(",", ".")))


def as_text(found: object) -> str:
    text = found.strip() if isinstance(found, str) else json.dumps(found)
    if not text:
        raise unreadable(_EMPTY)
    return text[:MAX_TEXT_CHARS].encode(errors="replace").decode()  # JSON allows lone surrogates.


def finite(number: float) -> float:
    if not math.isfinite(number):
        raise unreadable("its number is out of range; check the sensor and its --scale")
    return number


def _glimpse(found: object) -> str:
    text = repr(found)
    return text if len(text) <= 80 else text[:77] + "..."
