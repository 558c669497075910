"""Apps in all three notations: loaded, written back, drawn and run, and their CSV imports."""

import json
from contextlib import suppress

from tests.fuzz.trees import reshaped_json
from tests.microapps.helpers import LIBRARY, parse
from waypost import microapps
from waypost.microapps.fixtures import NOON
from waypost.microapps.notations.writing import write
from waypost.providers.contract.errors import Refusal

SOURCE, DATA, CSV = b"s", b"d", b"c"
_SHEET = parse("""
name: sheet
records:
  t: {key: item, fields: {item: text, count: number?, done: yesno?, due: time?, every: duration?}}
view: {metric: count(t)}
""")


def seeds():
    for source in LIBRARY.values():
        manifest = parse(source).manifest
        yield SOURCE + source.encode()
        yield DATA + json.dumps(manifest.to_data()).encode()
    for name in "check-in", "poll", "threshold-alarm":
        for notation in "blocks", "english":
            yield SOURCE + write(parse(LIBRARY[name]).manifest, notation).encode()
    yield CSV + b'item,count,done,due,every\r\n"a, b",3.5,yes,2026-07-16 14:30,1h\r\n'
    yield CSV + b"Stock\n\nItem;Count;Due\nrope;1,5;16/07/2026\n'=x;2;\nTotal;3,5;\n"


def reshape(data, random):
    return data[:1] + reshaped_json(data[1:], random)


def check(data):
    layer, text = data[:1], data[1:].decode(errors="replace")
    if layer == CSV:
        with suppress(Refusal):
            rows = microapps.import_csv(_SHEET, "t", text, NOON).rows
            microapps.export_csv(_SHEET, "t", rows, NOON).encode()
        return
    try:
        app = microapps.from_data(_json(text)) if layer == DATA else parse(text)
    except Refusal:
        return
    manifest = app.manifest
    assert microapps.from_data(manifest.to_data()).manifest.hash == manifest.hash
    notation = ("yaml", "blocks", "english")[len(data) % 3]
    assert microapps.load(write(manifest, notation), notation).manifest == manifest
    microapps.authority(app, {})
    microapps.run_tests(app)
    with suppress(Refusal):
        view = microapps.preview(app)
        microapps.render(view, [*microapps.SURFACES][len(data) // 3 % len(microapps.SURFACES)])


def _json(text):
    with suppress(ValueError, RecursionError):
        return json.loads(text)
