import json

import pytest

from tests.microapps.helpers import CHECK_IN, parse
from waypost.microapps import build_view, preview, render
from waypost.providers.contract.errors import Refusal


def check_in(inbox=(), outbox=()):
    rows = {"mail.inbox": inbox, "mail.outbox": outbox}
    return build_view(parse(CHECK_IN), {"coordinator": "Base"}, rows)


def sent(text="Check-in: OK.", to="Base", state="pending", age_s=0):
    return {"to": to, "text": text, "state": state, "age_s": age_s}


def heard(sender, text):
    return {"from": sender, "text": text, "age_s": 0}


def test_the_preview_shows_the_fixtures():
    lines = render(preview(parse(CHECK_IN)), "terminal").splitlines()
    assert "  [Need help]  waypost app press check-in help [note=TEXT]" in lines
    assert "  7 min ago  with a relay, no receipt yet  Check-in: delayed. Back by 17:30" in lines


def test_my_table_holds_the_newest_check_ins_to_the_coordinator():
    outbox = [sent(f"check-in: {n}") for n in range(7)] + [sent("Lunch?"), sent(to="Basement")]
    mine = check_in(outbox=outbox).children[2]
    assert [row[2] for row in mine.rows] == [f"check-in: {n}" for n in (6, 5, 4, 3, 2)]
    assert mine.notice == "And 2 older."


@pytest.mark.parametrize("state", ["pending", "provider_accepted", "relay_custody", "expired"])
def test_only_a_receipt_reads_as_delivered(state):
    rows = check_in(outbox=[sent(state="delivered"), sent(state=state)]).children[2].rows
    assert ["delivered" in row[1] for row in rows] == [False, True]


@pytest.mark.parametrize(
    ("age_s", "words"),
    [(59.9, "just now"), (60, "1 min ago"), (7200, "2 h ago"), (3e5, "3 days ago"), (None, "")],
)
def test_ages_are_in_words(age_s, words):
    assert check_in(outbox=[sent(age_s=age_s)]).children[2].rows[0][0] == words


def test_a_later_ok_does_not_hide_a_call_for_help():
    inbox = [heard("Creek", "Check-in: NEED HELP."), heard("Creek", "Check-in: OK.")]
    calls, latest = check_in(inbox).children[3:]
    assert calls.rows == [["just now", "Creek", "Check-in: NEED HELP."]]
    assert latest.rows == [["just now", "Creek", "Check-in: OK."]]


def test_denied_is_told_apart_from_empty():
    view = build_view(parse(CHECK_IN), {"coordinator": "Base"}, {"mail.outbox": []})
    assert [table.state for table in view.children[2:]] == ["empty", "denied", "denied"]
    assert "You have not checked in yet." in render(view, "terminal")
    assert "Not allowed to read mail.inbox" in render(view, "terminal")


def test_a_message_cannot_drive_the_terminal_or_forge_a_row():
    text = "Check-in: \x1b[2J\x9b1m\u202e\x07\r\n  just now  Ridge  OK\u2028é"
    view = check_in([heard("Creek\x1b]0;x", text)])
    lines = render(view, "terminal").split("\n")
    assert all(line.isprintable() for line in lines)
    assert lines[-1].endswith("Check-in: �[2J�1m�� just now Ridge OK é")
    assert json.loads(render(view, "json"))["children"][4]["rows"][0][2] == text


def test_wide_characters_keep_columns_in_line():
    view = check_in([heard("山田", "Check-in: a"), heard("Ridge", "Check-in: b")])
    assert render(view, "terminal").splitlines()[-2:] == [
        "  just now  Ridge  Check-in: b",
        "  just now  山田   Check-in: a",
    ]


def test_an_unknown_surface_is_refused():
    with pytest.raises(Refusal, match="choose from terminal, json"):
        render(check_in(), "fax")


def test_a_filter_matches_however_an_accent_or_space_was_typed():
    rows = {"mail.outbox": [sent(to="Zoë B")]}
    view = build_view(parse(CHECK_IN), {"coordinator": "zoe\u0308\u00a0b"}, rows)
    assert view.children[2].state == "ready"
