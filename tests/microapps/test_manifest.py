import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.microapps.helpers import LIBRARY, PROVIDERS, parse
from waypost.microapps import from_data, load, preview, run_tests
from waypost.microapps.language.functions import FUNCTIONS
from waypost.microapps.manifest.schema import json_schema
from waypost.providers.contract.errors import Refusal

DOCS = Path(__file__).parents[2] / "docs"
GATE = """\
name: gate
inputs:
  owner: contact
queries:
  tank: {from: sensors.tank, fields: {value: number, time: time}}
records:
  visits: {fields: {who: text}}
forms:
  open:
    fields: {note: text?}
    do:
      - run: message.send
        with: {to: $owner, text: Open. $note}
rules:
  - when: tank.value < 20
    do: {run: notify, with: {text: Low}}
view:
  - metric: tank.value
    label: Tank
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("inputs:", "imputs:", "2: imputs: unknown key 'imputs'; did you mean 'inputs'?"),
        ("contact", "contcat", "3: inputs.owner: unknown type 'contcat'; did you mean 'contact'?"),
        ("- metric", "- metrc", "18: view[1]: unknown component 'metrc'; did you mean 'metric'?"),
        ("sensors.tank", "sensors.tnk", "5: queries.tank.from: unknown query 'sensors.tnk'; did"),
        ("message.send", "shell.run", "12: forms.open.do[1].run: unknown action 'shell.run'"),
        ("to: $owner, ", "", "13: forms.open.do[1].with: message.send needs 'to'"),
        ("$owner", "$ownr", "13: forms.open.do[1].with.to: unknown name 'ownr'; did you mean"),
        (" $note", "", "10: forms.open.fields.note: its value would be lost"),
        ("{note:", "{owner:", "10: forms.open.fields.owner: this name is taken"),
        ("Low", "Costs $5", "16: rules[1].do[1].with.text: '$' must begin"),
        ("< 20", "< 'low'", "15: rules[1].when: number < text has no meaning"),
        ("< 20", "<", "15: rules[1].when: expected a name, a number"),
        (" < 20", "", "15: rules[1].when: needs a yesno, not a number"),
        ("tank.value <", "tank <", "15: rules[1].when: needs one value, not a table; add a field"),
        ("tank.value <", "$tank.value <", "15: rules[1].when: '$' belongs in text"),
        ("value < 20", "time < now", "15: rules[1].when: 'now' and ago() never stop changing"),
        ("tank.value < 20", "count(where(visits, who == who)) > 0", "with itself; write it.who"),
        ("tank.value < 20", "eval('1')", "15: rules[1].when: unknown function 'eval'"),
        ("{run: notify, with: {text: Low}}", "{reply: Hi}", "a rule has nobody to answer"),
        ("{run: notify, with: {text: Low}}", "{add: visits}", "need a value for 'who'"),
        ("label: Tank", "label: A\n    Label: B", "20: view[1].Label: already given on line 19"),
        ("name: gate", "name:\xa0gate", "replace the non-breaking space"),
        ("  owner", "\towner", "3: found character '\\t' that cannot start any token; indent"),
        ("label: Tank", "label: &a Tank\n    empty: *a", "20: aliases (*name) are not allowed"),
        ("label: Tank", "label: " + "[" * 9000, "19: nested more than 16 levels"),
        ("label: Tank", "label: " + "x" * 70_000, "1: the manifest is larger than 64 KiB"),
        ("20", "(" * 900 + "1" + ")" * 900, "15: rules[1].when: is nested more than 20"),
        ("20", "1+" * 900 + "1", "15: rules[1].when: is nested more than 20"),
        (GATE, "# nothing", "1: the manifest is empty"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_placed_and_a_mend_suggested(old, new, message):
    assert GATE.count(old) == 1
    with pytest.raises(Refusal, match=f"^app.yaml:.*{re.escape(message)}"):
        parse(GATE.replace(old, new))


@pytest.mark.parametrize("typed", ["NO", "007", "12:30", "1.10", "null", "~", "Why?", "2026-01-02"])
def test_yaml_keeps_what_was_typed(typed):
    app = parse(f"name: a\nview: [{{text: {typed}}}]")
    assert preview(app).children[0].text == typed


def test_layout_and_letter_case_leave_the_hash_be_and_meaning_does_not():
    retyped = GATE.replace("when: tank.value < 20", "When: (TANK.value<20.0)  # low")
    assert parse(retyped.replace("\n", "\r\n")).manifest.hash == parse(GATE).manifest.hash
    assert parse(GATE.replace("20", "30")).manifest.hash != parse(GATE).manifest.hash


def test_an_app_outlives_its_providers_but_cannot_be_bound_without_them():
    load(GATE.replace("sensors.tank", "gone"), "app.yaml")
    with pytest.raises(Refusal, match=r"unknown query 'sensors\.well'"):
        parse(LIBRARY["threshold-alarm"]).bind({"sensor": "well"}, providers=PROVIDERS)


def test_data_that_is_deep_or_multiplies_is_refused():
    deep = wide = [{"text": "x"}]
    for _ in range(2000):
        deep = [{"group": deep}]
    for _ in range(6):
        wide = [{"group": wide}] * 30
    for view in (deep, wide):
        with pytest.raises(Refusal, match="too large or too deeply nested"):
            from_data({"name": "a", "view": view})


def mutations(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        kept = data[key]
        if isinstance(kept, dict | list):
            yield from mutations(kept)
        for data[key] in (None, "", [[]], {"x": {}}, 7, "it.x"):
            yield
        data[key] = kept


def test_no_shape_of_data_crashes_the_loader():
    data, refused = parse(GATE).manifest.to_data(), 0
    for _ in mutations(data):
        try:
            preview(from_data(data, PROVIDERS))
        except Refusal:
            refused += 1
    assert refused > 100


def test_the_published_schema_is_current_and_takes_the_library():
    schema = json.loads((DOCS / "app.schema.json").read_text())
    assert schema == json_schema(), "waypost app schema > docs/app.schema.json"
    validator = jsonschema.Draft202012Validator(schema)
    for source in LIBRARY.values():
        validator.validate(yaml.safe_load(source.replace("?", "")))  # PyYAML trips on `{a: b?}`.
    assert not validator.is_valid({"name": "a", "view": [{"script": "x"}]})


def test_the_tutorial_works_step_by_step():
    source = ""
    for block in re.findall("```yaml\n(.*?)```", (DOCS / "apps.md").read_text(), re.DOTALL):
        app = parse(source := source + block)
    assert set(run_tests(app).values()) == {""}


def test_the_reference_names_every_function():
    reference = (DOCS / "app-reference.md").read_text()
    assert [name for name in FUNCTIONS if f"`{name}(" not in reference] == []
