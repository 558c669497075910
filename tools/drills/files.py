"""Reads a drill file. docs/drills.md gives the format."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from ...daemon.kernel.words.toml import InvalidToml, parse_toml
from ...profiles.lora import presets, regions
from ...providers.contract.errors import Refusal
from ...providers.meshtastic.firmware import has, parse_version
from ...providers.meshtastic.lora_config import lacking
from ..radios.settings import FIRMWARES, check_choice
from .plan import MAX_DURATION_S, Fault, FaultKind, Plan, radios_in
from .tables import blaming, node_name, read_contacts, read_messages, read_text

_MAX_NODES = 2000
_FAULT_HEADER = re.compile(r"\s*\[\[\s*faults\s*\]\]", re.IGNORECASE)
_DAEMON_FAULTS = (FaultKind.CRASH, FaultKind.CLOCK_JUMP)

_Reader = Callable[[str, Any], Any]


def load(path: Path) -> Plan:
    """Raises `Refusal` with the file, the line and the cause."""
    text = read_text(path)
    table = _parse(path, text)
    lines = text.split("\n")
    readers: dict[str, _Reader] = {
        **SETTINGS,
        "contacts": partial(_file_beside, path),
        "messages": partial(_file_beside, path),
        "stock_radios": _names,
        "faults": _tables,
    }
    values = _read_table(path, lines, 0, table, readers, ("duration_s", "contacts", "messages"))
    fault_tables = values.pop("faults", [])
    stock_radios = values.get("stock_radios", frozenset())
    values["contacts"] = read_contacts(values["contacts"])
    with blaming(path, _line_of("stock_radios", lines, 0)):
        _check_known("radio", stock_radios, radios_in(values["contacts"]))
    values["messages"] = read_messages(values["messages"], stock_radios)
    plan = Plan(name=path.stem, **values)
    radios = {*plan.nodes, *stock_radios}
    with blaming(path, _line_of("contacts", lines, 0)):
        if len(radios) > _MAX_NODES:
            raise ValueError(f"it has {len(radios)} nodes; use at most {_MAX_NODES}")
    starts = [line for line, each in enumerate(lines, start=1) if _FAULT_HEADER.match(each)]
    if len(starts) != len(fault_tables):  # They are inline, or headed in some other way.
        starts = [_line_of("faults", lines, 0) or 0] * len(fault_tables)
    faults = map(partial(_read_fault, path, lines, radios, stock_radios), starts, fault_tables)
    return replace(plan, faults=tuple(faults))


def check_firmware(plan: Plan) -> None:
    """For a plan with all its overrides. A radio would quietly run some other band or speed."""
    version = parse_version(FIRMWARES[plan.firmware])
    for what, choice in ("region", regions()[plan.region]), ("preset", presets()[plan.preset]):
        if not has(version, choice):
            raise Refusal(
                f"unknown_{what}",
                f"The drill has the {what} {choice.name}, {lacking(choice, version)}; "
                f"change --{what} or --firmware.",
            )


def _parse(path: Path, text: str) -> dict[str, Any]:
    try:
        return parse_toml(text)
    except InvalidToml as error:
        with blaming(path, error.line):
            raise


def _read_fault(
    path: Path,
    lines: list[str],
    radios: set[str],
    stock_radios: frozenset[str],
    start: int,
    table: Any,
) -> Fault:
    def nodes(key: str, value: Any) -> frozenset[str]:
        names = _names(key, value)
        _check_known("node", names, radios)
        return names

    def kind(key: str, value: Any) -> FaultKind:
        return FaultKind(_choice([each.value for each in FaultKind], key, value))

    seconds = partial(_number, 0, MAX_DURATION_S)
    readers: dict[str, _Reader] = {"at_s": seconds, "kind": kind, "nodes": nodes, "for_s": seconds}
    with blaming(path, start):
        if not isinstance(table, dict):
            raise ValueError("a fault must be a table; start each with [[faults]]")
    values = _read_table(path, lines, start, table, readers | {"loss": _share}, ("at_s", "kind"))
    fault = Fault(**values)
    needed, unused = ("loss", "nodes") if fault.kind is FaultKind.LOSS else ("nodes", "loss")
    with blaming(path, start):
        if needed not in values or unused in values:
            raise ValueError(f"a {fault.kind} fault takes `{needed}`, and no `{unused}`")
        if fault.kind is FaultKind.CLOCK_JUMP and fault.for_s == inf:
            raise ValueError("a clock_jump fault needs `for_s`, the length of the jump")
        if fault.kind in _DAEMON_FAULTS and (stock := fault.nodes & stock_radios):
            mend = "name a node, or use power_cut"
            raise ValueError(f"{min(stock)} is a stock radio, which has no daemon; {mend}")
    return fault


def _read_table(
    path: Path,
    lines: list[str],
    start: int,
    table: Mapping[str, Any],
    readers: Mapping[str, _Reader],
    required: tuple[str, ...],
) -> dict[str, Any]:
    values = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        with blaming(path, _line_of(written, lines, start) or start):
            check_choice("key", key, readers)
            if key in values:
                raise ValueError(f"`{key}` is given twice; keep one")
            values[key] = readers[key](key, value)
    with blaming(path, start or 1):
        if missing := [key for key in required if key not in values]:
            raise ValueError(f"`{missing[0]}` is missing; add it")
    return values


def _line_of(key: str, lines: list[str], start: int) -> int | None:
    spellings = "[-_]".join(map(re.escape, re.split("[-_]", key)))
    pattern = re.compile(rf"""[\s\["']*{spellings}["']?\s*[=\].]""", re.IGNORECASE)
    found = (n + 1 for n in range(start, len(lines)) if pattern.match(lines[n]))
    return next(found, None)


def _file_beside(path: Path, key: str, value: Any) -> Path:
    if not isinstance(value, str):
        raise ValueError(f"`{key}` is {value!r:.40}; give a path in quotes")
    if not (named := path.parent / value.replace("\\", "/")).is_file():
        raise ValueError(f"there is no file {str(named)!r}; give its path from this file")
    return named


def _tables(key: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"`{key}` is {value!r:.40}; give tables headed [[{key}]]")
    return value


def _names(key: str, value: Any) -> frozenset[str]:
    """A list, or one name. A trace's names hold no commas, so those part names in quotes too."""
    written = value if isinstance(value, list) else [value]
    if not all(type(each) in (str, int, float) for each in written):
        raise ValueError(f'`{key}` is {value!r:.40}; give a list of names, such as ["hut", "7"]')
    parts = (part for each in written for part in re.split("[,;]", str(each)))
    return frozenset(node_name(part) for part in parts if part.strip())


def _check_known(what: str, names: frozenset[str], known: set[str]) -> None:
    if unknown := names - known:
        check_choice(what, min(unknown), sorted(known))


def _number(low: float, high: float, key: str, value: Any) -> float:
    try:
        if low <= (number := float(str(value))) <= high:
            return number
    except ValueError:
        pass
    raise ValueError(f"`{key}` is {value!r:.40}; give a number from {low} to {high}")


def _seed(key: str, value: Any) -> int:
    if not re.fullmatch(r"-?\d{1,40}", str(value).strip()):
        raise ValueError(f"`{key}` is {value!r:.40}; give a whole number")
    return int(value)


def _interval(key: str, value: Any) -> float:
    if 0 < (seconds := _number(0, MAX_DURATION_S, key, value)) < 1:
        raise ValueError(f"`{key}` is {value!r}; give at least 1, or 0 for none")
    return seconds


def _choice(names: list[str], key: str, value: Any) -> str:
    def squeeze(name: str) -> str:
        return re.sub(r"[\s_-]", "", name).casefold()

    name = {squeeze(name): name for name in names}.get(squeeze(str(value)), str(value))
    check_choice(key, name, names)
    return name


_share = partial(_number, 0, 1)

SETTINGS: dict[str, _Reader] = {
    "seed": _seed,
    "duration_s": partial(_number, 1, MAX_DURATION_S),
    "region": partial(_choice, list(regions())),
    "preset": partial(_choice, list(presets())),
    "firmware": partial(_choice, list(FIRMWARES)),
    "loss": _share,
    "chatter_s": _interval,
}
"""How to read each key that the command line can override too. They raise `ValueError`."""
