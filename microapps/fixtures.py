"""An app on its own sample data: the preview, and the tests that it carries."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count

from ..providers.contract.errors import Refusal
from .app import App
from .engine.steps import Form, record_id
from .engine.work import Outcome, Proposal, apply
from .language.values import Clock, Row, Value, read_duration
from .manifest.model import Move
from .runtime import (
    Data,
    Event,
    Mail,
    Person,
    Reading,
    Submit,
    Tick,
    build_view,
    find_form,
    keyword,
    run,
)
from .surfaces.text import plain
from .view import View
from .wording import Fault, fold, one_line, require

NOON = Clock(1_784_203_200.0)
"""Fixtures always begin at 2026-07-16 12:00 UTC."""
OWNER = Person("Me")
_MAX_WAKES = 2000


class Sandbox:
    """A host that keeps an app's data in memory, and runs none of its proposals."""

    def __init__(self, app: App, inputs: Mapping[str, str] | None = None) -> None:
        self.app = app
        typed = {**app.manifest.fixtures.inputs, **(inputs or {})}
        bound: dict[str, Value] = {
            name: f"<{name}>"
            if field.required and field.kind == "text" and name not in typed
            else field.read(typed.get(name, ""), NOON)
            for name, field in app.manifest.inputs.items()
        }
        readings = dict.fromkeys(app.manifest.queries, Reading())
        self.data = Data(NOON, bound, readings=readings, owner=OWNER.name)
        self.wake_at: float | None = None
        self._ids = count(1)

    def fill(self) -> "Sandbox":
        """Take in the fixtures' state and rows."""
        manifest = self.app.manifest
        state = {k: manifest.state[k].read(v, NOON) for k, v in manifest.fixtures.state.items()}
        records, readings = {}, dict(self.data.readings)
        for name, samples in manifest.fixtures.rows.items():
            rows = [self._row(name, sample) for sample in samples]
            if name in manifest.records:
                records[name] = rows
            else:
                readings[name] = Reading(rows)
        self.data = replace(self.data, state=state, records=records, readings=readings)
        return self

    def run(self, event: Event, person: Person = OWNER) -> Outcome:
        data = self.data
        outcome = run(self.app, data, event, person, f"r{next(self._ids)}")
        if isinstance(event, Submit):
            outcome.proposals[:0] = _signals(find_form(self.app, event.form), event)
        records = dict(data.records)
        for name, kept in self.app.manifest.records.items():
            if changes := [change for change in outcome.changes if change.records == name]:
                records[name] = apply(records.get(name, ()), changes, kept.keep)
        state = {**data.state, **outcome.state}
        self.data = replace(data, state=state, records=records, memory=outcome.memory)
        self.wake_at = outcome.wake_at
        return outcome

    def wait(self, seconds: float) -> list[Outcome]:
        """Let time pass, waking the app only when it asked."""
        end, outcomes = self.data.clock.now + seconds, list[Outcome]()
        while self.wake_at is not None and self.wake_at <= end:
            if len(outcomes) == _MAX_WAKES:
                raise Refusal("quota", f"the app woke {_MAX_WAKES} times; wait for less")
            self.data = replace(self.data, clock=Clock(self.wake_at))
            outcomes.append(self.run(Tick()))
        self.data = replace(self.data, clock=Clock(end))
        return outcomes

    def read(self, query: str, sample: Mapping[str, str]) -> Outcome:
        """A query gains a row. Its times are now, unless given."""
        require("query", query, self.app.manifest.queries)
        fields = self.app.manifest.queries[query].fields
        times = {name: "now" for name, field in fields.items() if field.type == "time"}
        rows = [*self.data.readings[query].rows, self._row(query, {**times, **sample})]
        self.data = replace(self.data, readings={**self.data.readings, query: Reading(rows)})
        return self.run(Tick())

    def view(self, *, guest: bool = False) -> View:
        return build_view(self.app, self.data, guest=guest)

    def _row(self, table: str, sample: Mapping[str, str]) -> Row:
        fields = self.app.sample_fields(table)
        for name in sample:
            require("field", name, fields)
        row = {name: f.read(sample.get(name, ""), self.data.clock) for name, f in fields.items()}
        if records := self.app.manifest.records.get(table):
            given = record_id(records, row, str(row["by"])) or row["id"]
            row["id"] = given or f"r{next(self._ids)}"
        return row


def _signals(form: Form, event: Submit) -> Iterator[Proposal]:
    """What a node does itself for such a form, so that tests and trials can show it."""
    if form.calls_for_help:
        yield Proposal("emergency.call", {"text": form.plea(event.values)})
    if form.stands_down:
        yield Proposal("emergency.stand_down", {})


def preview(app: App) -> View:
    """The view on the app's own fixtures, which needs no grant."""
    return Sandbox(app).fill().view()


def run_tests(app: App) -> dict[str, str]:
    """For each test in the fixtures, what went wrong; empty if it passed."""
    return {name: _play(app, moves) for name, moves in app.manifest.fixtures.tests.items()}


def _play(app: App, moves: tuple[Move, ...]) -> str:
    sandbox, n = Sandbox(app), 0
    try:
        sandbox.run(Tick())
        for n, move in enumerate(moves, 1):
            if problem := next(_problems(sandbox, move), None):
                return one_line(f"move {n}: {problem}")
    except (Fault, Refusal) as error:
        return one_line(f"move {n}: {error}")
    return ""


def _make(sandbox: Sandbox, move: Move) -> list[Outcome]:
    person = Person(move.as_ or OWNER.name, move.guest)
    outcomes = sandbox.wait(read_duration(move.wait)) if move.wait else []
    if move.press:
        outcomes.append(sandbox.run(Submit(move.press, move.with_), person))
    if move.say:
        if (submit := keyword(sandbox.app, move.say, guest=move.guest)) is None:
            raise Refusal("unknown_keyword", f"{move.say!r} begins with no keyword")
        outcomes.append(sandbox.run(submit, person))
    if move.mail:
        outcomes.append(sandbox.run(Mail(move.mail), person))
    if move.read:
        outcomes.append(sandbox.read(move.read, move.with_))
    return outcomes


def _problems(sandbox: Sandbox, move: Move) -> Iterator[str]:
    try:
        outcomes, refusal = _make(sandbox, move), ""
    except Refusal as error:
        outcomes, refusal = [], str(error)
    if bool(refusal) != bool(move.refused) or not _has(refusal, move.refused):
        yield f"it was refused: {refusal}" if refusal else "it was not refused"
    ran = [" ".join([p.action, *p.args.values()]) for o in outcomes for p in o.proposals]
    if move.runs is not None and (len(ran) != len(move.runs) or not all(map(_has, ran, move.runs))):
        yield f"expected it to run {list(move.runs)}, but it ran {ran}"
    if not _has(replies := " ".join(text for o in outcomes for text in o.replies), move.replies):
        yield f"expected the reply {move.replies!r}, but it was {replies!r}"
    shown = plain(sandbox.view(guest=move.guest))
    yield from (
        f"{text!r} is not in the view: {shown}" for text in move.shows if not _has(shown, text)
    )
    yield from (f"{text!r} is in the view: {shown}" for text in move.hides if _has(shown, text))


def _has(text: str, part: str) -> bool:
    return fold(part) in fold(text)
