"""Every sentence of controlled English. One table serves to write them and to read them."""

from collections.abc import Iterable
from typing import Any, get_args

from ..manifest.parts import Field, FieldType
from .phrases import VALUE, Either, Miss, Pattern, Phrase, Series, Via, Wording, named
from .placed import Placed
from .terms import Expression, Term

_NAME = r"[a-z][a-z0-9_]*+"
_NUMBER = r"-?[0-9]++(?>(?:\.[0-9]++)?)(?!\w|,[0-9])"
_HOLE = rf"\${_NAME}(?:\.{_NAME})?"
_SPANS = {"minute": "1m", "hour": "1h", "day": "1d", "week": "7d"}

_KINDS: dict[str, Wording] = {
    "name": Term("a name", _NAME, lower=True),
    "listed": Term("a name", rf"{_NAME}(?=\s*(?:[,.;)]|and\b|$))", lower=True),
    "dotted": Term("a name", r"[a-z][a-z0-9_-]*+(?>(?:\.[a-z][a-z0-9_-]*+)*)", lower=True),
    "count": Term("a whole number", r"[0-9]++(?!,[0-9])"),
    "text": Term("'text' in quotes", _NUMBER),
    "value": Term("'text' in quotes, a number or a $name", f"{_NUMBER}|{_HOLE}"),
    "person": Term("a name", rf"{_HOLE}|[^\W\d]\w*+(?>(?:-\w++)*)", r"\$.*|(?!M[Ee]$)[A-Z].*"),
    "time": Term("a time such as 07:30", r"[0-9]{1,4}(?:[:.][0-9]{2})?(?: ?[ap]m\b)?"),
    "type": Term(f"one of {', '.join(get_args(FieldType))}", _NAME, lower=True),
    "expression": Expression(),
}


def _phrase(head: str, *clauses: str, tail: str = "") -> Phrase:
    return Phrase(
        Pattern(head, _KINDS), [Pattern(c, _KINDS) for c in clauses], Pattern(tail, _KINDS)
    )


def _sole(head: str) -> Via:
    """A phrase that stands for the value in its one slot."""
    return Via(_phrase(head), lambda value: {VALUE: value}, lambda heard: heard[VALUE])


def _long_fields(fields: dict[str, Any]) -> dict[str, Any]:
    def spelt(field: Field) -> dict[str, Any]:
        return {key: value for key, value in field if value and (key, value) != ("type", "choice")}

    return {name: spelt(Field.model_validate(field)) for name, field in fields.items()}


def _action(action: str, phrase: Phrase, *arguments: str, **fixed: str) -> Via:
    """A step in its everyday words, if it has just these arguments in just this order."""

    def said(step: dict[str, Any]) -> dict[str, Any]:
        given = step.get("with", {})
        if step.get("run") != action or [*given] != [*arguments, *fixed]:
            raise Miss
        if not fixed.items() <= given.items():
            raise Miss
        return {key: given[key] for key in arguments} | {k: step[k] for k in step.keys() & {"if"}}

    def heard(step: Placed) -> Placed:
        given = {key: step.pop(key) for key in arguments} | fixed
        step.update({"run": action, "with": given})
        return step

    return Via(phrase, said, heard)


_IF = "if {if:expression}"
_WITH = "with {with:values}"
_WHERE = "where {where:expression}"
_LABEL = "labelled|labeled {label:text}"
_GUESTS = "open to guests {guests=yes}"
_DO = ",|:? {do:steps}"
_DETAILS = ("optional {optional=yes}", _LABEL, "by default {default:text}", "at least {min:text}")
_FIELD = Either(
    _phrase("{@:name} ( one of {options:choices}", *_DETAILS, tail=")"),
    _phrase("{@:name} ( {type:type}", *_DETAILS, tail=")"),
)
_SHOWN = (
    _LABEL,
    _IF,
    "stale when {stale:expression}",
    "saying {empty:text} when empty",
    _GUESTS,
    "at most {limit:count} rows?",
)
_NOTIFY = "notify|tell|warn|alert|send|remind me"
_SEND = "send|tell|warn|alert|text {to:person}"


def _components(*patterns: Iterable[str]) -> Either:
    return Either(*(_phrase(*pattern, *_SHOWN) for pattern in patterns))


_KINDS |= {
    "texts": Series(_KINDS["text"], "no texts"),
    "choices": Series(_KINDS["text"], "no choices", last="or"),
    "names": Series(_KINDS["listed"], "no forms"),
    "values": named(Series(_phrase("{@:name} as|to|= {=:value}"), "no values")),
    "settings": named(Series(_phrase("{@:name} to|as|= {=:value}"), "no values")),
    "columns": named(Series(_phrase("{@:text} as {=:value}"), "no columns")),
    "renamings": named(Series(_phrase("{@:dotted} to {=:name}"), "no names")),
    "fields": Via(named(Series(_FIELD, "no fields")), _long_fields),
    "steps": Series(
        Either(
            _action("notify", _phrase(f"{_NOTIFY} {{text:value}}", _IF), "text"),
            _action(
                "notify", _phrase(f"{_NOTIFY} urgently {{text:value}}", _IF), "text", urgent="yes"
            ),
            _action("message.send", _phrase(f"{_SEND} {{text:value}}", _IF), "to", "text"),
            _phrase("add a record to {add:name}", _WITH, _IF),
            _phrase("update {update:name}", _WHERE, _WITH, _IF),
            _phrase("remove from {remove:name}", _WHERE, _IF),
            _phrase("set {set:settings}", _IF),
            _phrase("run {run:dotted}", _WITH, _IF),
            _phrase("reply {reply:value}", _IF),
            _phrase("refuse with? {refuse:value}", _IF),
        ),
        "do nothing",
        tall=True,
    ),
    "component": _components(
        ["the? text {text:value}"],
        ["the? alert {alert:value}", "at level {level:name}"],
        ["the? metric {metric:expression}", "in {unit:value}"],
        ["the? progress {progress:expression} out of {of:expression}"],
        ["a? list of {list:expression} ,? each as {item:value}"],
        ["a? table of {table:expression} ,? with the? columns {columns:columns}"],
        [
            "a? checklist of {checklist:expression} ,? each as {item:value}",
            "done when {done:expression}",
            "toggled by {toggle:name}",
        ],
        [
            "a? timeline of {timeline:expression} ,? each as {item:value}",
            "timed by {time:expression}",
        ],
        ["a? chart of {chart:expression} ,? plotting {y:expression} against {x:expression}"],
        ["a? map of {map:expression} ,? each as {item:value}", "measured from {from:expression}"],
        ["the? image {image:text}"],
        ["the? form {form:name}"],
        ["the? buttons|button {buttons:names}"],
        ["a? group of ( {group:components} )"],
    ),
    "rows": Series(_sole("a row with {=:values}"), "no rows", tall=True),
    "moves": Series(
        Either(
            _phrase(
                "",
                "wait {wait:text}",
                "press {press:name}",
                "say {say:text}",
                "mail {mail:text}",
                "read {read:name}",
                _WITH,
                "as {as:text}",
                "as a guest {guest=yes}",
                "expect to run {runs:texts}",
                "expect the reply {replies:text}",
                "expect the refusal {refused:text}",
                "expect to see {shows:texts}",
                "expect not to see {hides:texts}",
            ),
            _phrase("pass"),
        ),
        "no moves",
        tall=True,
    ),
}
_KINDS["components"] = Series(_KINDS["component"], "no parts", tall=True)


def _every(word: str, span: str) -> Via:
    def said(rule: dict[str, Any]) -> dict[str, Any]:
        if rule.get("every") != span:
            raise Miss
        return {"do": rule["do"]}

    def heard(rule: Placed) -> Placed:
        rule["every"] = span
        return rule

    return Via(_phrase(f"every {word} ,|: {{do:steps}}"), said, heard)


def _bracketed(rule: dict[str, Any]) -> dict[str, Any]:
    """An input may be called `day`."""
    return rule | {"every": f"({rule['every']})"} if rule.get("every") in _SPANS else rule


RULE = Either(
    _phrase("when mail begins with {message:text}", tail=_DO),
    _phrase("when a record is added to {added:name}", tail=_DO),
    _phrase("when {changed:expression} changes", tail=_DO),
    _phrase(
        "when|whenever|if {when:expression}",
        "for each of {each:expression}",
        "until {until:expression}",
        tail=_DO,
    ),
    _phrase("every day at {daily:time}", tail=_DO),
    *(_every(word, span) for word, span in _SPANS.items()),
    Via(_phrase("every {every:expression}", tail=_DO), _bracketed),
)
CLEARING = _phrase("when it clears ,|:? {clear:steps}")
"""Belongs to the rule before it."""
COMPONENT = _sole("show {=:component}")

SETTINGS: dict[tuple[str, ...], Phrase] = {
    ("name",): _phrase("this is the app {=:dotted}"),
    ("title",): _phrase("call it {=:text}"),
    ("description",): _phrase("describe it as {=:text}"),
    ("version",): _phrase("this is version {=:count}"),
    ("inputs",): _phrase("at install ,? ask for {=:fields}"),
    ("state",): _phrase("remember {=:fields}"),
    ("policy", "runs_per_day"): _phrase("run each action at most {=:count} times a day"),
    ("policy", "changes_per_day"): _phrase("share at most {=:count} changes a day"),
    ("policy", "grant_days"): _phrase("keep this authority for {=:count} days"),
    ("fixtures", "inputs"): _phrase("preview with the inputs {=:values}"),
    ("fixtures", "state"): _phrase("preview with the state {=:values}"),
}
"""Sentences that each give the value at one path."""

DEFINITIONS: dict[tuple[str, ...], Wording] = {
    ("queries",): _phrase("read {@:name} from {from:value} ,? with {fields:fields}"),
    ("records",): _phrase(
        "keep records called {@:name}",
        "one for each {key:name}",
        "shared with {share:name}",
        "at most {keep:count}",
        "with {fields:fields}",
    ),
    ("values",): _phrase("let {@:name} be {=:expression}"),
    ("forms",): _phrase(
        "offer the form {@:name}",
        _LABEL,
        "answering to {keywords:texts}",
        _GUESTS,
        "calling for help {calls_for_help=yes}",
        "standing down {stands_down=yes}",
        "asking for {fields:fields}",
        "adding to {adds:name}",
        _WITH,
        "which will :? {do:steps}",
    ),
    ("migrations",): _phrase(
        "to reach version {@:count}", "rename {rename:renamings}", "drop {drop:texts}"
    ),
    ("fixtures", "rows"): _phrase("preview {@:name} with :? {=:rows}"),
    ("fixtures", "tests"): _phrase("test {@:text} :|, {=:moves}"),
}
"""Sentences that each add a name to the mapping at one path."""
