"""Runs an app. Nothing here keeps data, reads a clock or has an effect; a host does all that.

The host keeps, for each installed app, its inputs, state, records and the rules' memory. For
each event it:

1. reads the queries that `app.sources(inputs)` names, under the app's grants, into `Reading`s;
2. calls `run(app, data, event, ...)`, which returns an `Outcome` or raises `Refusal`;
3. in one transaction stores the outcome's `changes`, `state` and `memory` (writing nothing if
   they are as before), sends changes to shared records on, and puts its `proposals` to the gate;
4. gives the `replies` to whoever filled in the form;
5. sets its one timer to `wake_at`, if there is one, and then runs `Tick`.

It also runs `Tick` after install, at start-up, when the clock is set back, and when a query in
`Authority.watches` has news.
A `Tick` is always safe: rules act on changes, so a needless one does nothing. A change from
another node is the host's to merge; it then runs `Arrived` with the merged data. Nothing that
is sent twice may be run twice: the host knows repeats by their ids.

A form that `calls_for_help` or `stands_down` is the host's to act on, before it calls `run`.

`fixtures.Sandbox` is such a host, in memory.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..providers.contract.errors import Refusal
from .app import App, complete
from .engine.drawing import Canvas, form_node
from .engine.rules import MIN_PERIOD_S
from .engine.steps import Form, record_id
from .engine.work import Outcome, Work
from .language.code import Frame
from .language.values import MAX_TEXT_CHARS, Clock, Row, Value, conform
from .manifest.behaviour import Added, Message
from .view import Node, State, View
from .wording import fold, loose, meant, quoted, unknown

_MAX_PASSES = 4
"""Rules may set each other off, but only so far in one run."""


@dataclass(frozen=True, slots=True)
class Reading:
    rows: Sequence[Row] = ()
    """Oldest first."""
    state: State = "ready"
    """`denied` without a grant, `error` without a provider; or `loading`, `stale`, `partial`."""


@dataclass(frozen=True, slots=True)
class Data:
    """All that an app can see."""

    clock: Clock
    inputs: Mapping[str, Value] = field(default_factory=dict)
    state: Mapping[str, Value] = field(default_factory=dict)
    records: Mapping[str, Sequence[Row]] = field(default_factory=dict)
    """In the order of their latest changes, each with its `id`, `at` and `by`."""
    readings: Mapping[str, Reading] = field(default_factory=dict)
    """By the app's name for the query. One that is lacking counts as denied."""
    memory: Mapping[str, object] = field(default_factory=dict)
    owner: str = ""
    """The `by` of what this node's owner writes."""


@dataclass(frozen=True, slots=True)
class Person:
    name: str
    """Becomes `by`, so no two people may have the same one."""
    guest: bool = False
    clock: Clock | None = None
    """The same moment in their own time zone, for their form. Rules keep to the node's."""


@dataclass(frozen=True, slots=True)
class Submit:
    """A button pressed or a form filled in, with the values as they were typed."""

    form: str
    values: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Mail:
    text: str


@dataclass(frozen=True, slots=True)
class Arrived:
    """Another node added this record, which the data now holds."""

    records: str
    id: str


@dataclass(frozen=True, slots=True)
class Import:
    """The owner adds many records at once, as from `import_csv`. No `added` rule hears of them."""

    records: str
    rows: Sequence[Mapping[str, Value]]
    left_out: Sequence[str] = ()
    """The file's columns that the records have no field for. The owner must be told."""


@dataclass(frozen=True, slots=True)
class Tick:
    """Time has passed, or data has changed."""


Event = Submit | Mail | Arrived | Import | Tick


def keyword(app: App, text: str, *, guest: bool = True) -> Submit | None:
    """The form that a text such as `OK!` or `ok at the ford` stands for, if any.

    What follows the keyword fills its fields in order, parted by `;`. Some may still be lacking.
    """
    words = text.split()
    forms = {word: app.forms[name] for word, name in app.keywords.items()}
    offered = {word: form for word, form in forms.items() if form.guests or not guest}
    longest = max((len(loose(each).split()) for each in offered), default=0)
    for count in range(min(len(words), longest), 0, -1):
        if (word := meant(" ".join(words[:count]), offered)) is None:
            continue
        form, rest = offered[word], "".join(text.split(None, count)[count:])
        if form.fields or form.calls_for_help or not rest:
            parts = rest.split(";", len(form.fields) - 1) if rest else []
            return Submit(form.name, dict(zip(form.fields, map(str.strip, parts), strict=False)))
    return None


def find_form(app: App, typed: str, *, guest: bool = False) -> Form:
    """Raises `Refusal`."""
    offered = {name: form for name, form in app.forms.items() if form.guests or not guest}
    if (name := meant(typed, offered)) is None:
        raise Refusal("unknown_button", unknown("button", typed, offered))
    return offered[name]


def run(app: App, data: Data, event: Event, person: Person, run_id: str) -> Outcome:
    """`person` filled in the form or wrote the mail; for other events, it is the node's owner.

    `run_id` names new records that have no key, so it must be unique among all nodes.
    """
    work = Work(_frame(app, data), run_id, person.name, Outcome())
    match event:
        case Submit():
            _submit(app, work, event, person)
            work.outcome.added = {(name, row["id"]) for name, row in work.added}
        case Mail(text):
            _hear(app, work, text)
        case Import():
            _import(app, work, event)
        case Arrived(name, id_):
            work.added += [(name, row) for row in data.records.get(name, ()) if row["id"] == id_]
    # `added` rules hear only what a form added, here or elsewhere, and never what a rule did.
    for name, row in [] if isinstance(event, Mail) else list(work.added):
        for rule in app.rules:
            if isinstance(rule.source, Added) and rule.source.added == name:
                work.frame.it = row
                rule.do(work)
    _settle(app, work, data.memory)
    return work.outcome


def build_view(app: App, data: Data, *, guest: bool = False) -> View:
    """A guest sees only what is marked for guests. Forms that the view leaves out come last."""
    states: dict[str, State] = {
        name: data.readings.get(name, Reading(state="denied")).state
        for name in app.sources(data.inputs)
    }
    children = app.draw(Canvas(_frame(app, data), guest, states, data.owner))
    rest = [
        form_node(form)
        for name, form in app.forms.items()
        if name not in app.flows.placed_forms and (form.guests or not guest)
    ]
    return View(app.manifest.name, app.title, children + [Node("buttons", forms=rest)] * bool(rest))


def _submit(app: App, work: Work, event: Submit, person: Person) -> None:
    form = find_form(app, event.form, guest=person.guest)
    frame, outcome, own_clock = work.frame, work.outcome, work.frame.clock
    frame.clock = person.clock or own_clock
    frame.it = complete("field", form.fields, event.values, frame.clock) | {"by": person.name}
    form.do(work)
    frame.clock = own_clock
    frame.cache.clear()
    has_effect = outcome.changes or outcome.state or outcome.proposals or outcome.replies
    if not (has_effect or form.calls_for_help or form.stands_down):
        typed = [text for text in event.values.values() if text.strip()]
        cause = (
            f"nothing matches {quoted('; '.join(typed))}" if typed else "there was nothing to do"
        )
        raise Refusal("no_match", f"Nothing was changed: {cause}.")


def _import(app: App, work: Work, event: Import) -> None:
    records, edits = app.manifest.records[event.records], {}
    defaults = {key: field.read("", work.frame.clock) for key, field in records.fields.items()}
    known = {row["id"]: row for row in work.frame.names[event.records]}
    # As `record_id` does for one record, but without a search for each.
    with_curled_quotes = {fold(id_): id_ for id_ in known if not id_.isascii()}
    for n, row in enumerate(event.rows):
        id_ = record_id(records, row, work.by) or f"{work.run_id}.i{n}"
        id_ = with_curled_quotes.get(id_, id_)
        if id_ not in known:
            edits[id_] = defaults | dict(row)
        elif news := {key: value for key, value in row.items() if known[id_].get(key) != value}:
            edits[id_] = news  # Only these go on air.
    if len(known.keys() | edits.keys()) > records.keep:
        raise Refusal(
            "quota", f"{event.records} would pass its {records.keep} records; import fewer"
        )
    work.change(event.records, records.keep, edits)


def _hear(app: App, work: Work, text: str) -> None:
    for rule in app.rules:
        if isinstance(rule.source, Message) and _begins(text, rule.source.message):
            work.frame.it = {"by": work.by, "text": text[:MAX_TEXT_CHARS]}
            rule.do(work)


def _begins(text: str, words: str) -> bool:
    text, words = loose(text), loose(words)
    return words == "*" or (text.startswith(words) and not text[len(words) :][:1].isalnum())


def _settle(app: App, work: Work, remembered: Mapping[str, object]) -> None:
    outcome, frame = work.outcome, work.frame
    memory = {rule.key: remembered.get(rule.key) for rule in app.rules}
    stored = len(outcome.changes), dict(outcome.state)
    for _ in range(_MAX_PASSES):
        before = dict(memory), len(outcome.changes), dict(outcome.state)
        frame.wake_at = None
        frame.cache.clear()  # A cached `past` would not ask for its wake again.
        for rule in app.rules:
            if rule.watch:
                frame.it = {}
                memory[rule.key] = rule.watch(work, memory[rule.key])
        if before == (memory, len(outcome.changes), outcome.state):
            break
    outcome.memory = {key: value for key, value in memory.items() if value is not None}
    outcome.wake_at = frame.wake_at
    if frame.wake_at is not None and stored != (len(outcome.changes), outcome.state):
        # Or a rule could move its own deadline a second on, and write for ever.
        outcome.wake_at = max(frame.wake_at, frame.clock.now + MIN_PERIOD_S)


def _frame(app: App, data: Data) -> Frame:
    manifest, clock = app.manifest, data.clock
    names: dict[str, object] = dict.fromkeys(manifest.queries)
    for fields, given in [(manifest.inputs, data.inputs), (manifest.state, data.state)]:
        names |= {k: given[k] if k in given else f.read("", clock) for k, f in fields.items()}
    names |= {name: data.records.get(name, ()) for name in manifest.records}
    for name, (_, wanted) in app.sources(data.inputs).items():
        reading, declared = data.readings.get(name), manifest.queries[name].fields
        if reading and reading.state not in ("denied", "error", "loading"):
            kinds = [(key, declared[key].kind) for key in wanted]
            names[name] = [
                {key: conform(row.get(key), kind, clock) for key, kind in kinds}
                for row in reading.rows
            ]
    return Frame(clock, names)
