"""The building blocks that change an app. Each changes its copy in place, and says if it could.

A setting may be written in the manifest or given as an input, and either is changed.
"""

import re
from collections.abc import Iterator, Sequence

from ..language import syntax
from ..wording import fold
from .request import (
    ME,
    Data,
    Draft,
    Request,
    as_written,
    limit_in,
    question,
    schedule_in,
    span_in,
    tell,
)
from .tools import LIMIT, WHO, block, text

_COMPARED = re.compile(r"(?P<left>[\w.()]+ [<>]=? )(?P<limit>-?[0-9.]+)")
_WAITED = re.compile(r"(?P<left>past\([\w.]+ \+ )[0-9.]+[smhd]\)")


def _require_one(found: Sequence[object], what: str) -> bool:
    if len(found) > 1:
        raise question(f"something else: the app has several {what}, so edit its source for that")
    return bool(found)


def _inputs(draft: Draft, kind: str) -> list[str]:
    """Those that the owner had to choose, or else those that have a default."""
    fields = {n: f for n, f in draft.manifest.inputs.items() if f.type == kind}
    given = [name for name in fields if draft.inputs.get(name)]
    return [name for name in given if not fields[name].default] or given


def _rules(draft: Draft, pattern: re.Pattern[str]) -> list[Data]:
    rules = draft.data.get("rules", ())
    return [
        rule for rule in rules if pattern.fullmatch(rule.get("when", "")) and "until" not in rule
    ]


def _step_lists(draft: Draft, *keys: str) -> Iterator[list[Data]]:
    for part in [*draft.data.get("rules", ()), *draft.data.get("forms", {}).values()]:
        yield from (part[key] for key in keys if key in part)


def _told(step: Data) -> str | None:
    if step.get("run") == "message.send":
        return syntax.parse_template(step["with"]["to"]).constant
    return ME if step.get("run") == "notify" else None


def _everyone_told(draft: Draft) -> set[str]:
    return {to for steps in _step_lists(draft, "do", "clear") for s in steps if (to := _told(s))}


def _retold(step: Data, to: str) -> Data:
    return step | tell(to, step["with"]["text"])


@block(
    "edit.limit",
    "Change an app's number",
    {"limit": LIMIT},
    ("make it 45", 45),
    ("lower the silo alarm to 10%", 10),
    ("change the limit from 5 to 8 degrees", 8),
    ("raise the threshold to 70 percent", 70),
    ("set it to 3.5 instead", 3.5),
    ("actually, use 12", 12),
    ("change it to 60", 60),
    ("set the river limit to 2", 2),
    ("set the threshold at 18%", 18),
    ("make that 75% instead", 75),
    ("bump it up to 90", 90),
    ("drop the level down to 5", 5),
)
def limit(request: Request, draft: Draft, limit: float) -> bool:
    number = limit_in(request.besides(), limit)
    rules, inputs = _rules(draft, _COMPARED), _inputs(draft, "number")
    for rule in rules:
        rule["when"] = _COMPARED.sub(rf"\g<left>{number}", rule["when"])
    draft.inputs.update(dict.fromkeys(inputs, number))
    return _require_one([*rules, *inputs], "limits")


@block(
    "edit.person",
    "Replace or switch who gets an app's warning, message or report",
    {"to": WHO, "instead_of": WHO},
    ("send it to Rosa instead", "Rosa", None),
    ("tell Wen rather than Ivo", "Wen", "Ivo"),
    ("change the alert from Bea to me", "me", "Bea"),
    ("swap Jonas for Rosa", "Rosa", "Jonas"),
    ("the alarm should go to Amir now, not to Ines", "Amir", "Ines"),
    optional=["instead_of"],
)
def person(_: Request, draft: Draft, to: str, instead_of: str = "") -> bool:
    inputs = {draft.inputs[name]: name for name in _inputs(draft, "contact")}
    people = {*inputs} or _everyone_told(draft)
    if to in people and instead_of and instead_of not in people:  # The model swapped the two.
        to, instead_of = instead_of, to
    replaced = [each for each in people if fold(instead_of) in ("", fold(each))]
    if len(replaced) > 1:
        raise question(f"instead of whom: {' or '.join(sorted(replaced))}")
    for old in replaced:
        if old in inputs:
            draft.inputs[inputs[old]] = "" if to == ME else to
        for steps in _step_lists(draft, "do", "clear"):
            steps[:] = [_retold(step, to) if _told(step) == old else step for step in steps]
    return bool(replaced)


@block(
    "edit.add",
    "Make an app tell someone too",
    {"to": WHO},
    ("also tell Jonas", "Jonas"),
    ("add Ines to the silo alert", "Ines"),
    ("warn me too", "me"),
    ("send it to Bea as well", "Bea"),
    ("and include Wen in that alarm", "Wen"),
    ("Rosa should also get the warning or report", "Rosa"),
)
def add(_: Request, draft: Draft, to: str) -> bool:
    is_found = False
    for steps in _step_lists(draft, "do", "clear"):
        told = [step for step in steps if step.get("run") in ("message.send", "notify")]
        if told and to not in map(_told, steps):
            steps.append(_retold(told[0], to))
            is_found = True
    return is_found


@block(
    "edit.time",
    "Change when an app runs",
    {"when": text("when")},
    ("move it to 6 pm", "6 pm"),
    ("make that every 3 hours instead", "every 3 hours"),
    ("change the time of the report to 07:45", "07:45"),
    ("do it earlier, at 5 am", "at 5 am"),
    ("make it later, at noon", "at noon"),
    ("wait 20 minutes instead", "20 minutes"),
    ("make it 4 pm", "4 pm"),
    ("change it to 10:30", "10:30"),
    ("set it to 7 am", "7 am"),
    ("run it hourly", "hourly"),
    ("reschedule it for midnight", "midnight"),
    optional=["when"],
)
def time(request: Request, draft: Draft, **_: str) -> bool:
    words = re.sub(r"\bfrom \d.*? to\b", "at", request.besides())
    rules = [rule for rule in draft.data.get("rules", ()) if rule.keys() & {"daily", "every"}]
    for rule in rules:
        steps = rule["do"]
        rule.clear()
        rule.update(schedule_in(words), do=steps)
    if rules or not (span := span_in(words)):
        return _require_one(rules, "schedules")
    waits, inputs = _rules(draft, _WAITED), _inputs(draft, "duration")
    for rule in waits:
        rule["when"] = _WAITED.sub(rf"\g<left>{span})", rule["when"])
    draft.inputs.update(dict.fromkeys(inputs, span))
    return _require_one([*waits, *inputs], "times")


@block(
    "edit.words",
    "Change what an app says",
    {"text": text("what it should say")},
    ("make it say Come home now", "Come home now"),
    ("change the message to the silo needs filling", "the silo needs filling"),
    ('the alert should read "Check the fuse"', "Check the fuse"),
    ("reword it as Time for tea", "Time for tea"),
    ("change the text to All is well", "All is well"),
    ("change the wording to Shut the door", "Shut the door"),
    ("it should say Back soon", "Back soon"),
    ("let it say Bring a rope instead", "Bring a rope"),
)
def words(request: Request, draft: Draft, text: str) -> bool:
    steps = [step for each in _step_lists(draft, "do") for step in each]
    places = [
        (step["with"], "text") for step in steps if "text" in step.get("with", ()) and "run" in step
    ]
    places += [(step, "reply") for step in steps if "reply" in step]
    is_found = _require_one([*{part[key] for part, key in places}], "messages")
    for part, key in places:
        part[key] = as_written(request.quotation or text)
    return is_found


EDITS = (limit, person, add, time, words)
