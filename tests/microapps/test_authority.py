from pathlib import Path

import pytest

from tests.microapps.helpers import CHECK_IN, SMALL, edited, parse
from waypost.microapps import ActionUse, QueryUse, authority, bind_inputs, press
from waypost.providers.contract.errors import Refusal

BASE = {"coordinator": "Base"}


def test_the_check_in_reaches_only_its_coordinator():
    derived = authority(parse(CHECK_IN), BASE)
    assert derived.actions == (ActionUse("message.send", ("Base",), 100),)
    assert derived.describe() == [
        "Run message.send to 'Base' only, when a button is pressed, at most 100 times a day.",
        "Read 'age_s', 'from' and 'text' of every row in mail.inbox.",
        "Read 'age_s', 'state', 'text' and 'to' of every row in mail.outbox.",
    ]


def test_an_app_can_be_reviewed_before_its_inputs_are_bound():
    assert authority(parse(SMALL), {}).actions[0].destinations == ("<owner>",)


def test_a_field_anywhere_in_the_destination_makes_it_anyone():
    (use,) = authority(parse(edited("$owner", "$owner$note")), {"owner": "Base"}).actions
    assert use.destinations is None
    assert "to anyone" in use.describe()


def test_one_button_with_another_destination_shows_in_the_review():
    manifest = parse(CHECK_IN.replace("{to: $coordinator", "{to: Spy", 1))
    assert "to 'Base' and 'Spy' only" in authority(manifest, BASE).describe()[0]


def test_an_action_may_have_no_destination():
    source = edited("to: $owner", "when: 12:30").replace("message.send", "reminder.create")
    (use,) = authority(parse(source), {"owner": "Base"}).actions
    assert use.destinations == ()
    assert use.describe().startswith("Run reminder.create, when")


def test_fields_that_only_filter_count_as_read():
    source = edited("Heard", "Heard\n    newest_per: id\n    where: [{field: from, equals: X}]")
    assert authority(parse(source), {}).queries == (QueryUse("mail.inbox", ("from", "id", "text")),)


@pytest.mark.parametrize(
    ("button", "values", "text"),
    [
        ("ok", {}, "Check-in: OK."),
        (" Help ", {"Note": " at the ford "}, "Check-in: NEED HELP. at the ford"),
        ("ok", {"note": "$coordinator {0} $5"}, "Check-in: OK. $coordinator {0} $5"),
    ],
)
def test_a_press_proposes_an_action(button, values, text):
    proposed = press(parse(CHECK_IN), BASE, button, values)
    assert proposed == ("message.send", {"to": "Base", "text": text})


@pytest.mark.parametrize(
    ("button", "values", "message"),
    [
        ("delay", {}, "did you mean 'delayed'"),
        ("ok", {"coordinator": "Spy"}, "unknown field 'coordinator'"),
        ("ok", {"note": "a", "NOTE": "b"}, "given twice"),
        ("ok", {"note": "a" * 1001}, "over 1000 characters"),
    ],
)
def test_a_bad_press_is_refused(button, values, message):
    with pytest.raises(Refusal, match=message):
        press(parse(CHECK_IN), BASE, button, values)


def test_inputs_are_bound_to_the_contacts_own_name():
    assert bind_inputs(parse(CHECK_IN), {"Coordinator": " base "}, str.title) == BASE


@pytest.mark.parametrize("values", [{}, {"coordinator": " "}])
def test_a_missing_input_is_asked_for(values):
    with pytest.raises(Refusal, match="add coordinator=CONTACT"):
        bind_inputs(parse(CHECK_IN), values, str.title)


def test_the_manuals_example_has_the_review_that_the_manual_shows():
    manual = (Path(__file__).parents[2] / "docs/apps.md").read_text("utf-8")
    manifest = parse(manual.split("```yaml\n")[1].split("```")[0])
    assert "\n".join(authority(manifest, {"farmer": "Base"}).describe()) in manual
