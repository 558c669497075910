"""A manifest as controlled English. `grammar` has the sentences; this puts them in order."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from ..manifest.document import MAX_MANIFEST_BYTES
from ..manifest.model import Manifest
from . import sensors
from .grammar import CLEARING, COMPONENT, DEFINITIONS, RULE, SETTINGS
from .phrases import VALUE, Cursor, Wording, enter, entries
from .placed import Mistake, Placed

_MAX_CHARS = 8 * MAX_MANIFEST_BYTES
_LISTS: dict[tuple[str, ...], Wording] = {("rules",): RULE, ("view",): COMPONENT}
_CLEAR = ("clear",)
_SENTENCES: dict[tuple[str, ...], Wording] = {_CLEAR: CLEARING, **_LISTS, **DEFINITIONS, **SETTINGS}
_HEADING = ("name", "title", "description", "version")


def write(manifest: Manifest) -> str:
    """Sensors go without saying, wherever that reads back the same."""
    terse = _text(sensors.implicit(manifest))
    with suppress(Mistake, ValueError):
        if Manifest.model_validate(read(terse, "")).hash == manifest.hash:
            return terse
    return _text(manifest.to_data())


def _text(data: Mapping[str, Any]) -> str:
    paragraphs: dict[str, str] = {}
    for key, value in data.items():
        topic = "name" if key in _HEADING else key
        for said in _said((key,), value):
            paragraphs[topic] = f"{paragraphs.get(topic, '')}{said[0].upper()}{said[1:]}.\n"
    return "\n".join(paragraphs.values())


def _said(path: tuple[str, ...], value: Any) -> Iterator[str]:
    if path in SETTINGS:
        yield SETTINGS[path].say({VALUE: value})
    elif path in DEFINITIONS:
        yield from map(DEFINITIONS[path].say, entries(value))
    elif path in _LISTS:
        for item in value:
            yield _LISTS[path].say({key: item[key] for key in item if key != "clear"})
            if "clear" in item:
                yield CLEARING.say({"clear": item["clear"]})
    else:
        for key, part in value.items():
            yield from _said((*path, key), part)


def read(source: str, origin: str) -> Placed:
    """An app that does not name itself is named for its file."""
    if len(source) > _MAX_CHARS:
        raise Mistake(0, f"the app is longer than {_MAX_CHARS >> 10} KiB; shorten it")
    cursor, data = Cursor(source), Placed(0)
    while cursor.at < len(source):
        _keep(data, *_sentence(cursor))
    stem = re.sub("[^a-z0-9_]+", "-", PurePath(origin).stem.lower()).lstrip("-_0123456789")
    data.setdefault("name", stem[:40] or "app")
    sensors.declare(data)
    return data


def _sentence(cursor: Cursor) -> tuple[tuple[str, ...], Placed]:
    for path, wording in _SENTENCES.items():
        with cursor.trying():
            heard = wording.hear(cursor)
            ends_line = "\n" in cursor.text[cursor.last_end : cursor.at]
            if not (cursor.took(r"\.|\Z") or ends_line):
                raise cursor.miss("a full stop")
            return path, heard
    raise cursor.mistake()


def _keep(data: Placed, path: tuple[str, ...], heard: Placed) -> None:
    if path == _CLEAR:
        if "when" not in (rule := data.get("rules", [{}])[-1]):
            raise Mistake(heard.offset, "nothing can clear here; put this after a condition's rule")
        rule.put("clear", heard["clear"], heard.offset)
        return
    *parents, key = path
    for parent in parents:
        data = data.setdefault(parent, Placed(heard.offset))
    if path in _LISTS:
        data.setdefault(key, []).append(heard)
    elif path in DEFINITIONS:
        enter(data.setdefault(key, Placed(heard.offset)), heard)
    elif isinstance(more := heard[VALUE], Placed) and key in data:
        for name, value in more.items():
            data[key].put(name, value, more.offsets[name])
    else:
        data.put(key, more, heard.offset)
