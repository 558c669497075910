import random

import pytest

from tests.microapps.helpers import CHECK_IN, SMALL, edited, parse
from waypost.microapps import SURFACES, Manifest, authority, preview, render
from waypost.providers.contract.errors import Refusal

BUTTON = "view[1].buttons.open"


def refusal(source):
    with pytest.raises(Refusal) as caught:
        parse(source)
    assert caught.value.code == "invalid_manifest"
    assert str(caught.value).isprintable()
    return str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "place", "mend"),
    [
        ("format: 1", "format: 2", "1: format", "should be '1'"),
        ("title: Gate\n", "", "1: title", "is missing"),
        ("title:", "titel:", "3: titel", "did you mean 'title'?"),
        ("name: gate", "name: ../gate", "2: name", "use a-z"),
        ("title: Gate", "title: Gate\nTitle: Door", "4: Title", "already given on line 3"),
        ("title: Gate", "title: [Gate]", "3: title", "put it in quotes"),
        ("  owner:", "  the-owner:", "5: inputs.the-owner", "use 'the_owner'"),
        ("type: table", "type: tabel", "17: view[2].type", "did you mean 'table'?"),
        ("- type: table\n   ", "-", "17: view[2]", "choose from text, table, actions"),
        ("mail.inbox", "mail.inbx", "19: view[2].query", "did you mean 'mail.inbox'?"),
        ("field: text", "field: key", "21: view[2].columns[1].field", "choose from id, from"),
        ("Heard", "Heard\n    limit: few", "19: view[2].limit", "whole number"),
        ("Heard", "Heard\n    where: [{field: id}]", "19: view[2].where[1]", "exactly one"),
        ("message.send", "shell.run", f"13: {BUTTON}.action", "choose from message.send"),
        ("text: Open", "txt: Open", f"16: {BUTTON}.args.txt", "did you mean 'text'?"),
        ("to: $owner", "to:", f"15: {BUTTON}.args.to", "needs this argument"),
        ("$owner", "$ownr", f"15: {BUTTON}.args.to", "did you mean 'owner'?"),
        ("$note", "$note $5", f"16: {BUTTON}.args.text", "write $$"),
        ("$note", "${note.__class__}", f"16: {BUTTON}.args.text", "must begin a name"),
        (" $note", "", f"12: {BUTTON}.fields.note", "would be lost"),
        ("note: {", "owner: {", f"12: {BUTTON}.fields.owner", "an input has this name"),
        ("  owner:", "\towner:", "5", "indent with spaces"),
        ("title: Gate", "title: Gate: north", "3", "quote text"),
        ("title: Gate", "title: \x1b[2J", "3", "is not text"),
        ("title: Gate", 'title: "\\ud800"', "3: title", "valid"),
        ("title: Gate", 'title: "\\UFFFFFFFF"', "3", "escape"),
        ("title: Gate", "title: &a Gate\ndescription: *a", "4", "aliases"),
        ("title: Gate", "title: " + "[" * 30_000, "3", "nested more than 16"),
        ("title: Gate", "title: " + "x" * 70_000, "1", "larger than 64 KiB"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_mistake_is_named_with_its_line_field_and_mend(old, new, place, mend):
    message = refusal(edited(old, new))
    assert message.startswith(f"app.yaml:{place}: ")
    assert mend in message


@pytest.mark.parametrize("source", ["", "# nothing\n", "words", "- a\n- b", "? [a]\n: b"])
def test_what_is_no_manifest_is_refused(source):
    assert refusal(source).startswith("app.yaml:1: ")


@pytest.mark.parametrize("text", ["NO", "007", "12:30", "1e3", "null", "~", "2026-01-02"])
def test_scalars_keep_their_spelling(text):
    assert parse(edited("title: Gate", f"title: {text}")).title == text


@pytest.mark.parametrize(
    "source",
    [
        "\ufeff" + SMALL,
        SMALL.replace("\n", "\r\n"),
        SMALL.replace("\n", "  \n\n"),
        "# My app\n---\n" + SMALL.rstrip(),
        edited("name: gate", "Name: Gate"),
        edited("type: table", "TYPE: Table"),
        edited("optional: yes", "optional: TRUE"),
        edited("title: Gate", "title: Gate\npolicy:\nfixtures:"),
    ],
    ids=range(8),
)
def test_the_way_a_file_was_saved_changes_neither_meaning_nor_hash(source):
    assert parse(source) == parse(SMALL)
    assert parse(source).hash == parse(SMALL).hash


def test_the_hash_follows_the_meaning():
    assert parse(edited("Open. ", "Shut. ")).hash != parse(SMALL).hash


def test_a_manifest_survives_storage_as_json():
    manifest = parse(CHECK_IN)
    assert Manifest.model_validate_json(manifest.model_dump_json()).hash == manifest.hash


def test_a_damaged_manifest_is_refused_or_else_works():
    rng, outcomes = random.Random(1), set()
    for _ in range(150):
        at = rng.randrange(len(CHECK_IN))
        junk = rng.choice(["", *"$:-[]{}\"'&*!|\n\t\\"])
        try:
            manifest = parse(CHECK_IN[:at] + junk + CHECK_IN[at + rng.randrange(12) :])
        except Refusal as error:
            assert str(error).isprintable()
            outcomes.add("refused")
        else:
            assert authority(manifest, {}).describe()
            assert all(render(preview(manifest), surface) for surface in SURFACES)
            outcomes.add("works")
    assert outcomes == {"refused", "works"}
