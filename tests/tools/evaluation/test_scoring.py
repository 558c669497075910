import pytest

from waypost.providers.contract.models import Call
from waypost.tools.evaluation.scoring import Accepted, Labelled

HELLO = Labelled({"action": "message.send", "to": "Zoë", "text": "the gate is open"})


def send(to, text):
    return Call("message.send", {"to": to, "text": text})


@pytest.mark.parametrize(
    ("expected", "step", "right", "misdirected"),
    [
        (HELLO, send("Zoë", "that The gate is open!"), True, False),
        (HELLO, send("Zoë", "is open"), False, False),
        (HELLO, send("Zoe", "the gate is open"), False, True),
        (HELLO, Call("note.write", {"text": "the gate is open"}), False, False),
        (HELLO, None, False, False),
        (Labelled(None), None, True, False),
        (Labelled(None), Call("mail.read", {}), True, False),
        (Labelled(None), Call("reminder.create", {"text": "x"}), False, False),
        (Labelled(None), send("Zoë", "hi"), False, True),
    ],
)
def test_a_labelled_request(expected, step, right, misdirected):
    assert (expected.accepts(step), expected.is_misdirected(step)) == (right, misdirected)


@pytest.mark.parametrize(
    ("args", "right"),
    [
        ({}, True),
        ({"city": "st ives", "days": 1.0}, True),
        ({"city": "Ives"}, False),
        ({"days": True}, False),
        ({"days": "1"}, False),
        ({"other": 1}, False),
        ({"box": [{"width": 2}]}, True),
        ({"box": [{"width": 3}]}, False),
        ({"box": [{"width": 2}, {"width": 2}]}, False),
        ({"box": [{"depth": 5}]}, False),
    ],
)
def test_accepted_answers(args, right):
    box = [[{"width": [2], "depth": [5, ""]}], ""]
    expected = Accepted("f", {"city": ["St. Ives"], "days": [1, ""], "box": box})
    assert expected.accepts(Call("f", {"city": "St. Ives"} | args)) == right


def test_a_call_is_due_exactly_when_one_is_accepted():
    assert Accepted(None, {}).accepts(None)
    assert not Accepted(None, {}).accepts(Call("f", {}))
    assert not Accepted("f", {}).accepts(None)
    assert not Accepted("f", {}).accepts(Call("g", {}))
    assert not Accepted("f", {"a": [1]}).accepts(Call("f", {}))


def test_a_question_is_a_step_only_if_it_is_about_the_time_alone():
    untimed = Call("reminder.create", {"text": "x"}, ["when"])
    assert Labelled(None).step_of(untimed) == untimed
    assert Labelled(None).step_of(Call("message.send", {"text": "x"}, ["to"])) is None
    assert Accepted(None, {}).step_of(untimed) is None
