import json
import math
import zlib
from dataclasses import replace
from pathlib import Path

import cbor2
import pytest
from click.testing import CliRunner

from tests.daemon.helpers import World
from tests.tools.cli.virtual import attach
from waypost.daemon.kernel.record.span import MAX_BYTES, MAX_DEPTH, Span, read_spans
from waypost.daemon.kernel.slices import finish
from waypost.daemon.upkeep.service import Upkeep
from waypost.mesh import Identity
from waypost.tools.cli import main


@pytest.fixture
def ana(tmp_path, monkeypatch):
    """Her first two messages are in the archive's two files, and the third is not."""
    world = World(tmp_path)
    ana, maya = world.team("Ana", "Maya")
    world.meet(ana, maya)
    for text in ("first", "second", "third"):
        ana.do(lambda core: core.record.append("node", "clock.set", "owner"))
        if text != "first":
            ana.do(
                lambda c: finish(
                    c[Upkeep].archive.move(c.record.length - c[Upkeep].archive.last - 1, 1 << 20)
                )
            )
        ana.send("Maya", text)
        world.run(3600)
    attach(monkeypatch, ana)
    monkeypatch.chdir(tmp_path)
    return ana


def record(*words):
    return CliRunner().invoke(main, ["--home", "nowhere", "record", *map(str, words)])


def checked(*words):
    done = record("check", *words, "--list", "--json")
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def sent(found):
    return [e["content"]["call"]["text"] for e in found["events"] if "call" in e["content"]]


def card(node):
    return node.call("contact.card")["card"]


def test_someone_with_no_node_checks_the_whole_record_against_a_card(ana):
    record("export", "all.span")
    found, own = checked("all.span", "--card", card(ana)), ana.call("record.verify")
    assert (found["first"], found["last"], found["hash"]) == (1, own["events"], own["hash"])
    assert (found["signer"], sent(found)) == ("Ana", [])
    assert "another key" in record("check", "all.span", "--card", card(ana.world.nodes[1])).output
    assert "exists already" in record("export", "all.span").output
    assert "mesh.delivered" in record("check", "all.span", "--list").output


@pytest.mark.parametrize(
    ("last", "texts"),
    [("90m", ["third"]), ("150m", ["second", "third"]), ("3d", ["first", "second", "third"])],
)
def test_texts_are_disclosed_only_on_request_and_for_the_time_asked(ana, last, texts):
    record("export", "some.span", "--last", last, "--with-text")
    assert sent(checked("some.span")) == texts
    assert not Path("some.span").stat().st_mode & 0o077


def test_any_run_of_events_ends_at_the_hash_that_the_next_begins_with(ana):
    middle = ana.core[Upkeep].archive.last - 3
    record("export", "a", "--after", 2, "--until", middle)
    record("export", "b", "--after", middle)
    assert checked("a", "b")["hash"] == ana.call("record.verify")["hash"]
    assert "does not follow on" in record("check", "b", "a").output
    assert "no event lies there" in record("export", "c", "--after", 10**6).output
    ends = f"from 11 to 5; the record ends at {ana.core.record.length}"
    assert ends in record("export", "c", "--after", 10, "--until", 5).output


def test_archive_files_verify_and_their_loss_is_named(ana):
    files = ana.core[Upkeep].archive.files()
    assert checked(*files)["last"] == ana.core[Upkeep].archive.last
    files[0].unlink()
    assert "no longer in the archive" in record("export", "x", "--after", 0).output
    record("export", "rest")
    assert checked("rest")["first"] == int(files[1].stem)


def test_an_export_across_a_hole_leaves_no_file_and_says_where_to_start(ana, tmp_path):
    ana.core[Upkeep].archive.files()[1].unlink()
    end = ana.core[Upkeep].archive.last
    assert f"start after {end}" in record("export", "x").output
    assert not (tmp_path / "x").exists()
    record("export", "x", "--after", end)
    assert checked("x")["first"] == end + 1


def test_a_file_that_the_record_does_not_know_of_is_never_exported(ana):
    """As a salvage leaves one, if it loses the turn that wrote it."""
    archive = ana.core[Upkeep].archive
    first = archive.files()[0]
    first.with_stem(f"{archive.last + 3:012}").write_bytes(first.read_bytes())
    ana.do(lambda core: finish(archive.move(core.record.length - archive.last - 1, 1 << 20)))
    record("export", "x", "--after", int(archive.files()[-1].stem) + 3)
    assert checked("x")["hash"] == ana.call("record.verify")["hash"]
    assert checked(*archive.files())["last"] == archive.last


def test_no_changed_byte_passes(ana, tmp_path):
    record("export", "good", "--last", "90m")
    good = (tmp_path / "good").read_bytes()
    flipped = [good[:n] + bytes([good[n] ^ 1]) + good[n + 1 :] for n in range(0, len(good), 23)]
    for bad in (*flipped, b"", good[:-1], good + b"x"):
        (tmp_path / "bad").write_bytes(bad)
        done = record("check", "bad")
        assert (done.exit_code, "does not verify" in done.output) == (1, True)


def test_the_signer_cannot_swap_a_text_or_leave_out_an_event(ana, tmp_path, monkeypatch):
    record("export", "good", "--last", "90m", "--with-text")
    with (tmp_path / "good").open("rb") as file:
        [span] = read_spans([file])
    swapped = {blob: (salt, b"other") for blob, (salt, _) in span.content.items()}
    lies = [replace(span, content=swapped), replace(span, rows=span.rows[::2], content={})]
    files = [each.signed(ana.identity) for each in (*lies, replace(span, rows=[]))]
    bomb = zlib.compress(b"\x5a\x7f\xff\xff\xff" + bytes(MAX_BYTES + 1), 1)
    monkeypatch.setattr(zlib, "compress", lambda data: bomb)
    for signed in (*files, span.signed(ana.identity)):
        (tmp_path / "bad").write_bytes(signed)
        assert "not as recorded" in record("check", "bad").output


def signed_by_a_stranger(path, value, seq=1, time=0.0):
    """One event, whose data holds a value that is given in CBOR."""
    stranger = Identity(bytes(32))
    body = cbor2.dumps([[], {"it": "?"}, {}, []]).replace(cbor2.dumps("?"), value)
    row = [seq, 0.0, time, "node", "clock.set", "owner", body]
    path.write_bytes(Span(stranger.key, b"", [row], {}).signed(stranger))
    return path


STRANGE = {
    "a loop": {"value": bytes.fromhex("d81c81d81d00")},
    "a text by reference": {"value": cbor2.dumps(["abcd"] * 2, string_referencing=True)},
    "too deep": {"value": b"\x81" * MAX_DEPTH + b"\0"},
    "a vast number": {"value": cbor2.dumps(10**5000)},
    "a vast place": {"value": b"\0", "seq": 10**5000},
    "an infinite place": {"value": b"\0", "seq": math.inf},
}


@pytest.mark.parametrize("name", STRANGE)
def test_what_no_record_holds_is_refused_though_it_is_signed(tmp_path, name):
    path = signed_by_a_stranger(tmp_path / "x", **STRANGE[name])
    assert "not as recorded" in record("check", path, "--list").output


def test_odd_values_are_listed_as_valid_json(tmp_path):
    deep = b"\x81" * (MAX_DEPTH - 3) + b"\0"
    path = signed_by_a_stranger(
        tmp_path / "x", b"\x82" + cbor2.dumps(math.inf) + deep, time=math.nan
    )
    [event] = checked(path)["events"]
    assert (event["time"], event["data"]["it"]) == ("nan", ["inf", cbor2.loads(deep)])
    assert record("check", path, "--list").exit_code == 0
