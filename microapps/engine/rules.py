"""Rules. Each remembers what it last saw, so that it acts once on a change and not on every run."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..language.code import Code, Frame, Read, Reads, Table
from ..language.compiler import Scope
from ..language.syntax import Expression, Name, Template
from ..language.values import DAY_S, Kind, read_time_of_day
from ..manifest import behaviour as b
from ..manifest.model import Manifest
from ..wording import Fault, require, within
from .steps import Do, Flows, StepCompiler
from .work import Work

MIN_PERIOD_S = 60.0
_MAIL = Table({"by": Kind.TEXT, "text": Kind.TEXT}, Read("mail"))
_WAS_AT = "was at"
"""Its key in the row, which no field can have."""

Watch = Callable[[Work, Any], Any]
"""Given what it remembered (None at first), acts if it should, and returns what to remember."""


@dataclass(frozen=True, slots=True)
class Rule:
    source: b.AnyRule
    key: str
    """Its place in the memory. It depends on the trigger alone, so an upgrade repeats no alert."""
    reads: Reads
    do: Do
    watch: Watch | None


def compile_rule(manifest: Manifest, flows: Flows, scope: Scope, n: int) -> Rule:
    rule = manifest.rules[n]
    it, codes = _trigger(manifest, scope, rule)
    reads = frozenset[Read]().union(*(code.reads for code in codes.values()))
    reads |= {it.origin} if it.origin else set()
    flows.reads |= reads
    compiler = StepCompiler(manifest, flows, scope.about(it), "rule", reads)
    do = compiler.steps(rule.do, "rules", n, "do")
    watch: Watch | None = None
    match rule:
        case b.When():
            ending = StepCompiler(manifest, flows, _clear_scope(scope.about(it)), "rule", reads)
            watch = _when(codes, do, ending.steps(rule.clear, "rules", n, "clear"))
        case b.Changed():
            watch = _changed(codes["changed"], do)
        case b.Every():
            watch = _scheduled(partial(_after_period, codes["every"]), do)
        case b.Daily():
            with within("daily"):
                watch = _scheduled(partial(_at_time_of_day, read_time_of_day(rule.daily)), do)
    twins = sum(_trigger_text(other) == _trigger_text(rule) for other in manifest.rules[:n])
    key = hashlib.sha256(f"{twins} {_trigger_text(rule)}".encode()).hexdigest()[:8]
    return Rule(rule, key, reads, do, watch)


def _trigger_text(rule: b.AnyRule) -> str:
    return rule.model_dump_json(exclude={"do", "clear", "until"})


def _trigger(manifest: Manifest, scope: Scope, rule: b.AnyRule) -> tuple[Table, dict[str, Code]]:
    """What `it` is in the rule's steps, and the expressions that start it."""
    it, codes = Table({}), {}
    match rule:
        case b.Message():
            it = _MAIL
        case b.Added():
            require("records", rule.added, manifest.records, "added")
            it = scope.names[rule.added].table
        case b.Changed():
            codes["changed"] = _watched(scope, rule.changed, "changed", *Kind)
            it = Table({"was": codes["changed"].kind})
        case b.Every():
            codes["every"] = _watched(scope, rule.every, "every", Kind.DURATION)
            if any(read.source != "input" for read in codes["every"].reads):
                raise Fault("a review must be able to show it; use a duration or an input", "every")
        case b.When():
            if rule.each:
                codes["each"] = _watched(scope, rule.each, "each")
                with within("each"):
                    it = codes["each"].table
                codes["id"] = _identity(scope.about(it))
            for key, tree in [("when", rule.when), ("until", rule.until)]:
                if tree:
                    codes[key] = _watched(scope.about(it), tree, key, Kind.YESNO)
    return it, codes


def _identity(scope: Scope) -> Code:
    for name in ("id", "key"):
        if name in scope.it.fields:
            return scope.text(Template((Name(name),)))
    raise Fault("its rows cannot be told apart; use records, a tally or rows with an id", "each")


def _clear_scope(scope: Scope) -> Scope:
    """Adds `was_at`, the row's earlier `at`, which shows if the row changed or only time passed."""
    if scope.it.fields.get("at") is not Kind.TIME:
        return scope
    was_at = Code(Kind.TIME, lambda frame, _: frame.it[_WAS_AT], scope.it.reads("at"))
    return replace(scope, names={"was_at": was_at, **scope.names})


def _watched(scope: Scope, tree: Expression, key: str, *kinds: Kind) -> Code:
    with within(key):
        code = scope.compile(tree)
        if Read("clock") in code.reads:
            raise Fault("'now' and ago() never stop changing; write past(at + 2h) or the like")
        return code.expect(*kinds) if kinds else code


def _when(codes: dict[str, Code], do: Do, clear: Do) -> Watch:
    when, each, until = codes["when"], codes.get("each"), codes.get("until")

    def watch(work: Work, memory: Any) -> Any:
        # The `at` of each row for which it holds, by id. Version 0.1.0 stored only the ids.
        held = memory if isinstance(memory, dict) else dict.fromkeys(memory or ())
        frame, holding = work.frame, {}
        if (rows := each(frame) if each else [{}]) is None:
            return memory
        for frame.it in rows:
            id_ = codes["id"](frame) if each else ""
            if id_ not in held:
                if when(frame) and not (until and until(frame)):
                    holding[id_] = frame.it.get("at")
                    do(work)
            elif until(frame) if until else when(frame) is False:
                frame.it = {**frame.it, _WAS_AT: held[id_]}
                clear(work)
            else:
                holding[id_] = frame.it.get("at")
        return holding or None

    return watch


def _changed(value: Code, do: Do) -> Watch:
    def watch(work: Work, was: Any) -> Any:
        if (current := value(work.frame)) is None:
            return was
        if was is not None and was != current:
            work.frame.it = {"was": was}
            do(work)
        return current

    return watch


def _after_period(period: Code, frame: Frame) -> float | None:
    span = period(frame)
    return None if span is None else frame.clock.now + max(float(span), MIN_PERIOD_S)


def _at_time_of_day(second: int, frame: Frame) -> float:
    clock = frame.clock
    day = (clock.now + clock.utc_offset_s - second) // DAY_S + 1
    return day * DAY_S + second - clock.utc_offset_s


def _scheduled(next_turn: Callable[[Frame], float | None], do: Do) -> Watch:
    """Runs once for any number of missed turns, and recovers from a clock that was set back."""

    def watch(work: Work, due: Any) -> Any:
        if (next_due := next_turn(work.frame)) is None:
            return None
        if due is not None and due <= work.frame.clock.now:
            do(work)
        elif due is not None:
            next_due = min(due, next_due)
        work.frame.wake(next_due)
        return next_due

    return watch
