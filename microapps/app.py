"""From source text to an app whose every name refers to something, and whose types agree."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import yaml
from pydantic import ValidationError

from ..providers.contract.errors import Refusal
from .engine.drawing import ViewCompiler
from .engine.rules import compile_rule
from .engine.steps import Flows, caption, compile_form
from .language.code import Code, Frame, Read, Table, Type
from .language.compiler import Scope
from .language.syntax import Name
from .language.values import Clock, Kind, Row, Value, show
from .manifest.document import MAX_DEPTH, MAX_MANIFEST_BYTES
from .manifest.model import Manifest
from .manifest.parts import Field
from .notations import document
from .wording import Fault, Path, dotted, meant, one_line, require, unknown, within

STAMP = {"id": Kind.TEXT, "at": Kind.TIME, "by": Kind.TEXT}
"""The fields that every record has."""


@dataclass(frozen=True, slots=True)
class Providers:
    """What is installed: what makes each action's JSON Schema, and each query's fields."""

    actions: Mapping[str, Callable[[], Mapping[str, Any]]]
    queries: Mapping[str, Sequence[str]]


class App:
    """A manifest, checked and compiled. It holds no data, so a host may keep it for good."""

    def __init__(self, manifest: Manifest) -> None:
        """Raises `Fault`; `load` and `from_data` make that a `Refusal`."""
        self.manifest = manifest
        self.title = manifest.title or caption(manifest.name.replace("-", " "))
        self.flows = Flows()
        self.scope = scope = _scope(manifest)
        self.forms, self.rules = {}, []
        for name in manifest.forms:
            with within("forms", name):
                self.forms[name] = compile_form(manifest, self.flows, scope, name)
        for n in range(len(manifest.rules)):
            with within("rules", n):
                self.rules.append(compile_rule(manifest, self.flows, scope, n))
        self.acts_on = {read.name for read in self.flows.reads if read.source == "query"}
        """The queries that a run needs. Only the view needs the others."""
        with within("view"):
            self.draw = ViewCompiler(scope, self.forms, self.flows).components(manifest.view)
        self.keywords = self._keywords()
        self._check_samples()

    def sources(self, inputs: Mapping[str, Value]) -> dict[str, tuple[str, tuple[str, ...]]]:
        """By the app's name for it, each query to read and its fields. Unused ones are left out."""
        found = {}
        for name, query in self.manifest.queries.items():
            reads = {read.field for read in self.flows.reads if read[:2] == ("query", name)}
            parts = [
                part if isinstance(part, str) else self.input_text(str(part), inputs)
                for part in query.from_.parts
            ]
            if reads and all(parts):
                found[name] = "".join(parts), tuple(sorted(reads - {""}))
        return found

    def input_text(self, name: str, inputs: Mapping[str, Value]) -> str:
        """An input that is not bound yet stands as `<name>`, so an app can be reviewed first."""
        kind = self.manifest.inputs[name].kind
        return show(inputs[name], kind, Clock()) if name in inputs else f"<{name}>"

    def check_providers(self, providers: Providers, inputs: Mapping[str, Value]) -> None:
        """Raises `Fault`. A query that depends on an unbound input is passed over."""
        for site in self.flows.actions:
            with within(*site.path):
                require("action", site.step.run, providers.actions, "run")
                schema = providers.actions[site.step.run]()
                for name in site.step.with_:
                    require("argument", name, schema.get("properties", ()), "with", name)
                for name in schema.get("required", ()):
                    if name not in site.step.with_:
                        raise Fault(f"{site.step.run} needs {name!r}; add it", "with")
        has_sensors = any(query.startswith("sensors.") for query in providers.queries)
        for name, (query, fields) in self.sources(inputs).items():
            if "<" in query and not self.manifest.queries[name].from_.constant:
                continue
            with within("queries", name):
                if query.startswith("sensors.") and not has_sensors:
                    mend = "see `waypost sensor add`"
                    raise Fault(f"{query!r} needs a sensor, and there is none; {mend}", "from")
                require("query", query, providers.queries, "from")
                for key in fields:
                    require("field", key, providers.queries[query], "fields", key)

    def bind(
        self,
        typed: Mapping[str, str],
        resolve: Callable[[str, str], str] = lambda _type, name: name,
        providers: Providers | None = None,
        clock: Clock = Clock(),  # noqa: B008 - it is frozen
    ) -> dict[str, Value]:
        """The inputs, from what was typed at install. Raises `Refusal`.

        `resolve("contact" or "sensor", typed)` gives the name that the node knows it by.
        """
        fields = self.manifest.inputs
        inputs = complete("input", fields, typed, clock)
        for name, value in inputs.items():
            if value and fields[name].type in ("contact", "sensor"):
                inputs[name] = resolve(fields[name].type, str(value))
        try:
            if providers:
                self.check_providers(providers, inputs)
        except Fault as fault:
            raise Refusal("missing_provider", f"{dotted(fault.path)}: {fault}") from None
        return inputs

    def _keywords(self) -> dict[str, str]:
        keywords: dict[str, str] = {}
        for name, form in self.forms.items():
            for word in form.keywords:
                if not word or word.isdigit() or keywords.setdefault(word, name) != name:
                    problem = f"{word!r} is empty, a menu's number or another form's; change it"
                    raise Fault(problem, "forms", name, "keywords")
        return keywords

    def sample_fields(self, table: str) -> dict[str, Field]:
        """The fields that a fixture may give for a row of records or of a query."""
        if table in self.manifest.queries:
            return self.manifest.queries[table].fields
        require("table", table, [*self.manifest.records, *self.manifest.queries])
        stamp = {"id": Field(), "at": Field(type="time", default="now"), "by": Field()}
        return stamp | self.manifest.records[table].fields

    def _check_samples(self) -> None:
        manifest = self.manifest
        samples: list[tuple[Path, Mapping[str, Field], Mapping[str, str]]] = [
            (("inputs",), manifest.inputs, manifest.fixtures.inputs),
            (("state",), manifest.state, manifest.fixtures.state),
        ]
        for table, rows in manifest.fixtures.rows.items():
            with within("fixtures", "rows", table):
                fields = self.sample_fields(table)
            samples += [(("rows", table, n), fields, row) for n, row in enumerate(rows)]
        for path, known, sample in samples:
            for name, text in sample.items():
                with within("fixtures", *path, name):
                    require("field", name, known)
                    known[name].read(text, Clock())


def complete(
    kind: str, fields: Mapping[str, Field], typed: Mapping[str, str], clock: Clock
) -> dict[str, Value]:
    """A value for every field, from what a person typed. Raises `Refusal`."""
    given: dict[str, str] = {}
    for key, text in typed.items():
        if (name := meant(key, fields)) is None:
            raise Refusal(f"unknown_{kind}", unknown(kind, key, fields))
        if name in given:
            raise Refusal(f"repeated_{kind}", f"{name} is given twice; keep one of the two")
        given[name] = text
    values = {}
    for name, field in fields.items():
        try:
            values[name] = field.read(given.get(name, ""), clock)
        except Fault as fault:
            raise Refusal(f"invalid_{kind}", one_line(f"{name}: {fault}")) from None
        if field.required and values[name] in (None, ""):
            wanted = one_line(f"{name} ({field.label})" if field.label else name)
            example = f"{name}={field.type.upper()}"
            raise Refusal(f"missing_{kind}", f"the {kind} {wanted} is missing; add {example}")
    return values


def _scope(manifest: Manifest) -> Scope:
    names = {"now": Code(Kind.TIME, lambda frame, _: frame.clock.now, frozenset([Read("clock")]))}

    def declare(section: str, name: str, code: Code) -> None:
        if name in names or name in STAMP:
            raise Fault("this name is taken; rename one", section, name)
        names[name] = code

    for name, field in manifest.inputs.items():
        declare("inputs", name, _stored(field.kind, Read("input", name)))
    for name, field in manifest.state.items():
        declare("state", name, _stored(field.kind, Read("state", name)))
    for name, query in manifest.queries.items():
        for part in query.from_.parts:
            if not isinstance(part, str):
                key = part.name if isinstance(part, Name) else str(part)
                require("input", key, manifest.inputs, "queries", name, "from")
        declare("queries", name, _table(query.fields, {}, Read("query", name)))
    for name, records in manifest.records.items():
        with within("records", name):
            _check_records(manifest, name)
        declare("records", name, _table(records.fields, STAMP, Read("records", name)))
    for name, tree in manifest.values.items():
        with within("values", name):
            code = Scope(names).compile(tree)
        declare("values", name, _cached(name, code))
    return Scope(names)


def _check_records(manifest: Manifest, name: str) -> None:
    records = manifest.records[name]
    for key in records.fields:
        if key in STAMP or key in manifest.inputs:
            raise Fault("every record, or an input, has this name; rename it", "fields", key)
    if records.key:
        require("field", records.key, ["by", *records.fields], "key")
    if records.share:
        people = [key for key, field in manifest.inputs.items() if field.type == "contact"]
        require("contact input", records.share, people, "share")


def _stored(type_: Type, read: Read) -> Code:
    name = read.name
    return Code(type_, lambda frame, _: frame.names[name], frozenset([read]))


def _table(fields: Mapping[str, Field], more: Mapping[str, Kind], read: Read) -> Code:
    return _stored(Table({**{key: f.kind for key, f in fields.items()}, **more}, read), read)


def _cached(name: str, code: Code) -> Code:
    def run(frame: Frame, _: Row) -> Any:
        if name not in frame.cache:
            frame.cache[name] = code(frame)
        return frame.cache[name]

    return replace(code, run=run, size=1)


_NEEDS_MAPPING = "should be 'key: value' lines; indent them below it"
_PLAIN_WORDS = {
    "missing": "is missing; add it",
    "dict_type": _NEEDS_MAPPING,
    "model_type": _NEEDS_MAPPING,
    "tuple_type": "should be a list; begin each item with '- '",
    "string_type": "should be text; put it in quotes",
    "bool_parsing": "should be yes or no",
    "int_parsing": "should be a whole number, such as 20",
}


def load(source: str, origin: str, providers: Providers | None = None) -> App:
    """From any of the three notations. Raises a `Refusal` that begins `origin:line: field:`.

    Without `providers` it may name any action or query: an installed app outlives its providers.
    """
    written = document(source, origin)
    return _checked(written.data, providers, written.refusal)


def from_data(data: Any, providers: Providers | None = None) -> App:
    """As `load`, from what `Manifest.to_data` gives."""

    def refusal(path: Path, problem: str) -> Refusal:
        return Refusal("invalid_manifest", one_line(f"{dotted(path)}: {problem}"))

    return _checked(data, providers, refusal)


def _excessive(data: Any) -> bool:
    """Beyond what any source within the limits could give. Shared parts count each time."""
    room, waiting = MAX_MANIFEST_BYTES, [(data, 1)]
    while waiting:
        item, depth = waiting.pop()
        room -= len(item) if isinstance(item, str | dict | list | tuple) else 0
        if room < 0 or depth > MAX_DEPTH * 2:
            return True
        if isinstance(item, dict | list | tuple):
            waiting += [(x, depth + 1) for x in (item.values() if isinstance(item, dict) else item)]
    return False


def to_yaml(manifest: Manifest) -> str:
    """The canonical source."""
    return yaml.safe_dump(manifest.to_data(), sort_keys=False, allow_unicode=True, width=100)


def _checked(
    data: Any, providers: Providers | None, refusal: Callable[[Path, str], Refusal]
) -> App:
    if _excessive(data):
        raise refusal((), "is too large or too deeply nested; simplify it")
    try:
        app = App(Manifest.model_validate(data))
        if providers:
            app.check_providers(providers, {})
    except ValidationError as error:
        raise refusal(*_explain(error)) from None
    except Fault as fault:
        raise refusal(fault.path, str(fault)) from None
    return app


def _explain(error: ValidationError) -> tuple[Path, str]:
    first = error.errors()[0]
    path = tuple(part for part in first["loc"] if part != "[key]")
    context = first.get("ctx", {})
    if isinstance(fault := context.get("error"), Fault):
        return path + fault.path, str(fault)
    if first["type"] == "too_long":
        return path, f"has more than {context['max_length']} entries; use fewer"
    return path, _PLAIN_WORDS.get(first["type"], first["msg"].removeprefix("Input "))
