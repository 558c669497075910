import json

import pytest

from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.models import Call
from waypost.tools.evaluation import cases, run

REQUEST = (
    '{"request": "Tell Zoë hi", "expect": {"action": "message.send", "to": "Zoë", "text": "hi"}}'
)
NOTHING = '{"request": "Sing", "expect": null}'


def read(tmp_path, content):
    file = tmp_path / "cases.jsonl"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return cases.read_cases(file)


def test_a_file_as_windows_saves_it(tmp_path):
    found = read(tmp_path, f"\ufeff{REQUEST}\r\n\r\n{NOTHING}\r\n")
    assert [(case.line, case.request) for case in found] == [(1, "Tell Zoë hi"), (3, "Sing")]
    assert cases.recipients(found) == ["Zoë"]


def test_the_leaderboards_types_become_json_schemas(tmp_path):
    parameters = {"type": "dict", "properties": {"type": {"type": "float"}}}
    row = {
        "question": [[{"role": "user", "content": "Use 2.5"}]],
        "function": [{"name": "f", "description": "", "parameters": parameters}],
        "ground_truth": [{"f": {"type": [2.5]}}],
    }
    [case] = read(tmp_path, json.dumps(row))
    assert case.tools[0].parameters == {
        "type": "object",
        "properties": {"type": {"type": "number"}},
    }
    assert case.expected.accepts(Call("f", {"type": 2.5}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n", "has no cases"),
        (REQUEST + "\nTell Zoë hi", "Line 2 .*Invalid JSON"),
        ("[1]", "Line 1 .*object"),
        ('{"request": "Sing"}', "expect: Field required"),
        ('{"request": "Sing", "expect": {"to": "Zoë"}}', "expect.action: Field required"),
        ('{"question": [[{"content": "Sing"}]], "function": []}', "ground_truth: Field required"),
        ("[" * 100_000, "Line 1"),
        (REQUEST.encode("utf-16"), "not UTF-8"),
    ],
    ids=range(8),
)
def test_a_bad_file(tmp_path, content, cause):
    with pytest.raises(Refusal, match=cause) as caught:
        read(tmp_path, content)
    assert "\n" not in str(caught.value)


def test_a_limit_takes_cases_from_the_whole_file():
    assert cases.spread(range(10), 3) == [0, 3, 6]
    assert cases.spread(range(2), 3) == [0, 1]


def test_a_question_is_no_step_and_a_failure_is_never_right(tmp_path):
    def fail(prompt):
        raise Refusal("no_answer", "Cut short.")

    ways = {
        "waypost": lambda prompt: Call("message.send", {"to": "Ivo"}, ["text"]),
        "stock": lambda prompt: Call("message.send", {"to": "Zoë", "text": "hi"}),
        "failing": fail,
    }
    report = run.summarise(list(run.run(read(tmp_path, f"{REQUEST}\n{NOTHING}"), ways, [], {})))
    scores = [(way["right"], way["wrong_person"], way["errors"]) for way in report["ways"].values()]
    assert (report["cases"], scores) == (2, [(1, 0, 0), (1, 1, 0), (0, 0, 2)])
