"""Steps and forms, compiled to functions that act on one run's `Work`."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...providers.contract.errors import Refusal
from ..language.code import Code, Frame, Read, Reads, Table, combine
from ..language.compiler import Scope
from ..language.syntax import Binary, Name, Template
from ..language.values import Clock, Kind, Row, Value, show
from ..manifest import behaviour as b
from ..manifest.model import Manifest, Records
from ..manifest.parts import Field
from ..wording import Fault, Path, fold, listed, one_line, require, within
from .work import Proposal, Work

DESTINATION = "to"
"""The argument in which an action names whom it reaches."""

Do = Callable[[Work], None]


@dataclass(frozen=True, slots=True)
class ActionSite:
    step: b.Run
    path: Path
    reads: Reads
    to: Code | None
    started_by: str
    """`person`, `guest` or `rule`."""


@dataclass(slots=True)
class Flows:
    """Everything that the compiled app can read, and where it can put it."""

    reads: set[Read] = field(default_factory=set)
    stores: list[tuple[Read, Reads]] = field(default_factory=list)
    actions: list[ActionSite] = field(default_factory=list)
    to_guests: set[Read] = field(default_factory=set)
    shown_to_guests: bool = False
    by_guests: set[tuple[str, str]] = field(default_factory=set)
    """What guests can do (`add to`, `change`, `remove`), and to which records or state."""
    placed_forms: set[str] = field(default_factory=set)


def record_id(
    records: Records, values: Mapping[str, Value], by: str, known: Iterable[Row] = ()
) -> str | None:
    """The id that the key gives a record, on every node alike. None if there is no key.

    One of the `known` records keeps its id, in which version 0.1.0 left quotes curled.
    """
    if records.key is None:
        return None
    key = by if records.key == "by" else values.get(records.key)
    id_ = fold(show(key, Kind.NUMBER, Clock()))
    alike = (row["id"] for row in known if fold(row["id"]) == id_)
    return next(alike, id_) if {"'", '"'} & set(id_) else id_


@dataclass(frozen=True, slots=True)
class StepCompiler:
    manifest: Manifest
    flows: Flows
    scope: Scope
    started_by: str
    because: Reads = frozenset()
    """What decides whether these steps run, which their effects therefore reveal."""

    def steps(self, steps: Sequence[b.AnyStep], *path: str | int) -> Do:
        """`path` is the whole way from the top, and its last key is put before any `Fault`."""
        compiled = []
        for n, step in enumerate(steps):
            with within(path[-1], n):
                with within("if"):
                    condition = self.scope.condition(step.if_)
                reads = self.because | condition.reads
                compiled.append((condition, self._step(step, reads, (*path, n))))
            self.flows.reads |= reads

        def do(work: Work) -> None:
            for condition, act in compiled:
                if condition(work.frame):
                    act(work)

        return do

    def _step(self, step: b.AnyStep, because: Reads, path: Path) -> Do:
        match step:
            case b.Add():
                return self.add(step.add, step.with_, because)
            case b.Update() | b.Remove():
                return self._edit(step, because)
            case b.Set():
                return self._set(step, because)
            case b.Run():
                return self._run(step, because, path)
        return self._answer(step, because)

    def add(
        self, name: str, given: Mapping[str, Template], because: Reads, asked: Container[str] = ()
    ) -> Do:
        """An `asked` field that is left empty keeps its value, unless the key is `by`."""
        require("records", name, self.manifest.records)
        records = self.manifest.records[name]
        codes = self._values(self.scope, name, given, because, "add to")
        if records.key in codes:  # It decides which records there are, and is their id.
            self._store(Read("records", name), codes[records.key].reads, "add to")
        for key, wanted in records.fields.items():
            if key not in codes and (wanted.required or key == records.key):
                raise Fault(f"{name} need a value for {key!r}; add it", "with")

        def add(work: Work) -> None:
            frame = work.frame
            values = {key: code(frame) for key, code in codes.items()}
            id_ = record_id(records, values, work.by, frame.names[name])
            if id_ is None or all(row["id"] != id_ for row in frame.names[name]):
                values = {k: f.read("", frame.clock) for k, f in records.fields.items()} | values
            elif records.key != "by":
                values = {k: v for k, v in values.items() if k not in asked or v not in (None, "")}
            work.change(name, records.keep, {work.new_id() if id_ is None else id_: values})
            work.added.append((name, frame.names[name][-1]))

        if records.key and self.started_by == "guest" and records.key != "by":
            self.flows.by_guests.add(("change", name))
        return add

    def _edit(self, step: b.Update | b.Remove, because: Reads) -> Do:
        name = step.update if isinstance(step, b.Update) else step.remove
        require("records", name, self.manifest.records)
        records, table = self.manifest.records[name], self.scope.names[name]
        scope = self.scope.each(table.table)
        with within("where"):
            chosen = scope.condition(step.where)
        given = step.with_ if isinstance(step, b.Update) else {}
        if records.key in given:
            raise Fault("a key cannot change; remove the record and add another", "with")
        verb = "change" if isinstance(step, b.Update) else "remove"
        # In `with: {note: $note}`, people mean the form's note and not the record's old one.
        own = {k: kind for k, kind in table.table.fields.items() if k not in scope.it.fields}
        scope = scope.each(Table(own, table.table.origin))
        codes = self._values(scope, name, given, because | chosen.reads, verb)
        counters = [k for k, t in given.items() if own.get(k) is Kind.NUMBER and _adds_to(k, t)]

        def edit(work: Work) -> None:
            frame = work.frame
            rows = frame.names[name]
            rows = [row for row, yes in zip(rows, chosen.over(frame, rows), strict=True) if yes]
            columns = {key: code.over(frame, rows) for key, code in codes.items()}
            edits = {
                row["id"]: {k: v[n] for k, v in columns.items()} if verb == "change" else None
                for n, row in enumerate(rows)
            }
            shifts = {
                row["id"]: {
                    k: columns[k][n] - row[k] for k in counters if columns[k][n] is not None
                }
                for n, row in enumerate(rows)
            }
            work.change(name, records.keep, edits, shifts)

        return edit

    def _values(
        self, scope: Scope, name: str, given: Mapping[str, Template], because: Reads, verb: str
    ) -> dict[str, Code]:
        with within("with"):
            codes = _typed(scope, self.manifest.records[name].fields, given)
        self._store(Read("records", name), because, verb)
        for key, code in codes.items():
            self._store(Read("records", name, key), code.reads, verb)
        return codes

    def _store(self, place: Read, reads: Reads, verb: str) -> None:
        self.flows.reads |= reads
        self.flows.stores.append((place, reads))
        if self.started_by == "guest":
            self.flows.by_guests.add((verb, place.name))

    def _set(self, step: b.Set, because: Reads) -> Do:
        with within("set"):
            codes = _typed(self.scope, self.manifest.state, step.set)
        for name, code in codes.items():
            self._store(Read("state", name), because | code.reads, "change")

        def set_(work: Work) -> None:
            values = {name: code(work.frame) for name, code in codes.items()}
            work.outcome.state |= values
            work.frame.names |= values
            work.frame.cache.clear()

        return set_

    def _run(self, step: b.Run, because: Reads, path: Path) -> Do:
        codes = {}
        for name, template in step.with_.items():
            with within("with", name):
                codes[name] = self.scope.text(template)
        reads = because.union(*(code.reads for code in codes.values()))
        self.flows.reads |= reads
        site = ActionSite(step, path, reads, codes.get(DESTINATION), self.started_by)
        self.flows.actions.append(site)

        def run(work: Work) -> None:
            args = {name: code(work.frame) for name, code in codes.items()}
            # To some actions, no destination means everyone.
            if args.get(DESTINATION) != "":
                work.outcome.proposals.append(Proposal(step.run, args))

        return run

    def _answer(self, step: b.Reply | b.Refuse, because: Reads) -> Do:
        if self.started_by == "rule":
            raise Fault("a rule has nobody to answer; run notify or message.send")
        with within(step.keyword()):
            text = self.scope.text(step.reply if isinstance(step, b.Reply) else step.refuse)
        self.flows.reads |= text.reads
        if self.started_by == "guest":
            self.flows.to_guests |= because | text.reads

        def answer(work: Work) -> None:
            if isinstance(step, b.Refuse):
                raise Refusal("refused_by_app", text(work.frame))
            work.outcome.replies.append(text(work.frame))

        return answer


def _adds_to(name: str, template: Template) -> bool:
    """As `${quantity - amount}` does to `quantity`."""
    tree = template.sole
    while isinstance(tree, Binary) and tree.op in "+-":
        if (tree := tree.left) == Name(name):
            return True
    return False


def _typed(
    scope: Scope, fields: Mapping[str, Field], given: Mapping[str, Template]
) -> dict[str, Code]:
    codes = {}
    for name, template in given.items():
        with within(name):
            require("field", name, fields)
            codes[name] = _as_field(scope, name, fields[name], template)
    return codes


def _as_field(scope: Scope, name: str, wanted: Field, template: Template) -> Code:
    if template.constant is not None:
        wanted.read(template.constant, Clock())
    elif wanted.kind is not Kind.TEXT:
        if template.sole is None:
            raise Fault(f"needs a {wanted.kind}, not text; write one ${{expression}} alone")
        return scope.compile(template.sole).expect(wanted.kind)
    text = scope.text(template)

    def run(frame: Frame, row: Row) -> Any:
        try:
            return wanted.read(text.run(frame, row), frame.clock)
        except Fault:  # It quotes the value, which whoever is refused may have no right to see.
            need = f"among {listed(wanted.options)}" if wanted.options else "shorter"
            raise Refusal("invalid_field", f"{name} must be {need}; change it") from None

    return combine(wanted.kind, run, text)


@dataclass(frozen=True, slots=True)
class Form:
    name: str
    label: str
    keywords: tuple[str, ...]
    guests: bool
    calls_for_help: bool
    stands_down: bool
    fields: Mapping[str, Field]
    """All that it asks for, those of the records that it adds to included."""
    do: Do

    def plea(self, values: Mapping[str, str]) -> str:
        """The words of its call for help: what was typed, or else its label."""
        return "; ".join(filter(None, map(one_line, values.values()))) or self.label


def fold_keyword(text: str) -> str:
    """The same for an author's keyword and a guest's text, so that either may end in a stop."""
    return fold(text).rstrip(".,:;! ")


def compile_form(manifest: Manifest, flows: Flows, scope: Scope, name: str) -> Form:
    form, asked = manifest.forms[name], {}
    if form.adds:
        require("records", form.adds, manifest.records, "adds")
        asked = {k: f for k, f in manifest.records[form.adds].fields.items() if k not in form.with_}
    elif form.with_ or not (form.do or form.calls_for_help or form.stands_down):
        raise Fault("a form needs 'adds' (which 'with' belongs to) or 'do'; add one")
    fields = asked | form.fields
    if form.calls_for_help:
        _check_plea(form, fields)
    for key in form.fields:
        # Otherwise whoever fills it in could seem to choose what the review showed as fixed.
        if key in scope.names or key == "by":
            raise Fault("this name is taken; rename one", "fields", key)
    it = Table({"by": Kind.TEXT} | {k: f.kind for k, f in fields.items()}, Read("event", name))
    scope, started_by = scope.about(it), "guest" if form.guests else "person"
    compiler = StepCompiler(manifest, flows, scope, started_by, _guards(scope, form))
    copied = {key: Template((Name(key),)) for key in asked}
    acts = (
        [compiler.add(form.adds, copied | form.with_, compiler.because, asked)] if form.adds else []
    )
    acts.append(compiler.steps(form.do, "forms", name, "do"))
    for key in form.fields:
        if Read("event", name, key) not in flows.reads and not form.calls_for_help:
            raise Fault(f"its value would be lost; use ${key} in a step", "fields", key)

    def do(work: Work) -> None:
        for act in acts:
            act(work)

    return Form(
        name=name,
        label=form.label or caption(name),
        keywords=tuple(map(fold_keyword, form.keywords)),
        guests=form.guests,
        calls_for_help=form.calls_for_help,
        stands_down=form.stands_down,
        fields=fields,
        do=do,
    )


def _check_plea(form: b.Form, fields: Mapping[str, Field]) -> None:
    if form.stands_down:
        raise Fault("a form cannot both call for help and stand down; make two", "stands_down")
    if needed := [key for key, wanted in fields.items() if wanted.required]:
        problem = f"a call for help waits for no answer; make {listed(needed)} optional, with a ?"
        raise Fault(problem, "calls_for_help")


def _guards(scope: Scope, form: b.Form) -> Reads:
    """A refusal undoes the whole form, so what decides it decides every step, earlier ones too."""
    reads: Reads = frozenset()
    for n, step in enumerate(form.do):
        if isinstance(step, b.Refuse):
            with within("do", n, "if"):
                reads |= scope.condition(step.if_).reads
    return reads


def caption(name: str) -> str:
    return name.replace("_", " ").capitalize()
