"""How often the 360M model drafts the app that was asked for, and whether its review is whole."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from statistics import median
from typing import Any

import click
import yaml

from ... import microapps
from ...daemon.apps.operations.drafts import prompt_for, show_draft
from ...daemon.kernel.authority import OWNER, Actor
from ...microapps.notations.writing import write
from ...providers.contract.errors import Refusal
from ...providers.contract.models import Call, Prompt
from ...providers.models.pull import pull
from ..evaluation.run import OURS, load_ways
from . import Bench, Figure
from .world import Node, World

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

_CONTACTS = ["Tomas", "Priya", "Gran", "Olek"]
_UNITS = {"battery": "%", "freezer": "°C", "greenhouse": "°C", "wind": "km/h"}
_UNITS |= {"rain": "mm", "well": "cm"}
_SWITCHES = ["gate", "pump", "basement"]
_READINGS = ["-1000", "1000", "-1000", "open", "closed", "on", "off", "wet", "dry"]

Json = Mapping[str, Any]
Propose = Callable[[Prompt], Call | None]


@dataclass(frozen=True, slots=True)
class Verdict:
    is_right: bool
    unshown: list[str]
    """What it was granted or tried to do, and its review left out."""
    cpu_s: float
    reply: str


async def measure(bench: Bench) -> list[Figure]:
    cases = yaml.safe_load(files(__package__).joinpath("draft_requests.yaml").read_text("utf-8"))
    propose = load_ways(pull(MODEL, lambda *_: None), with_stock=False)[OURS]
    node = farm(World(bench.folder))
    verdicts = [judge(node, case, propose) for case in cases]
    for case, verdict in zip(cases, verdicts, strict=True):
        if verdict.unshown or not verdict.is_right:
            click.echo(f"Missed {case['request']!r}: {verdict.reply!r}", err=True)
    right, hidden = sum(v.is_right for v in verdicts), sum(bool(v.unshown) for v in verdicts)
    return [
        Figure(f"of {len(cases)} model-written requests, as asked", right, "drafts", at_least=24),
        Figure("with authority that their diff omits", hidden, "drafts", at_most=0),
        Figure("processor time for one, median", median(v.cpu_s for v in verdicts), "s"),
    ]


def farm(world: World) -> Node:
    node = world.node("Hub")
    node.trust(*map(world.node, _CONTACTS))
    for name, unit in _UNITS.items():
        node.call("sensor.add", name=name, source="push", unit=unit)
    for name in _SWITCHES:
        node.call("sensor.add", name=name, source="push", text=True)
    return node


def judge(node: Node, case: Json, propose: Propose) -> Verdict:
    for app in node.call("app.list"):
        node.call("app.remove", name=app["name"])
    before = []
    if "after" in case:
        before = node.call("app.install", name="mine", source=case["after"], inputs={})["changes"]
    started = time.process_time()
    call = propose(node.do(partial(prompt_for, text=case["request"])))
    cpu_s = time.process_time() - started
    answer = node.do(partial(show_draft, text=case["request"], call=call))
    if not (draft := answer["draft"]):
        is_asked = answer["status"] == "clarify" and case.get("asks", "\0") in answer["reply"]
        return Verdict(is_asked, [], cpu_s, answer["reply"])
    node.call("app.install", **{key: draft[key] for key in ("name", "source", "inputs", "hash")})
    app = microapps.load(draft["source"], "draft")
    shown = _in_force([*before, *draft["changes"]])
    unshown = [use for use in _uses(node, app, draft["inputs"]) if not re.search(use, shown)]
    return Verdict(_is_as_asked(case, app, draft), unshown, cpu_s, answer["reply"])


def _is_as_asked(case: Json, app: microapps.App, draft: Json) -> bool:
    english = " ".join(write(app.manifest, "english").replace(":\n", ",\n").split())
    authority = microapps.authority(app, app.bind(draft["inputs"]))
    reached = {share.to for share in authority.shares}
    for use in authority.actions:
        reached |= {*(use.destinations or ["me" if use.action == "notify" else "anyone"])}
    if "has" not in case:
        return False
    has = all(re.search(rf"(?i){re.escape(words)}(?!\.?\d)", english) for words in case["has"])
    # A bundled app may notify its owner besides, which is part of being that app.
    extra = {"me"} if app.manifest.fixtures.tests else set()
    return has and reached - extra == set(case["reaches"]) - extra


def _in_force(changes: list[str]) -> str:
    """The authority that someone who has read only the diffs believes the app to have."""
    gone = {line.removeprefix("No longer: ") for line in changes if line.startswith("No longer: ")}
    return "\n".join(line for line in changes if line.split(": ", 1)[-1] not in gone)


def _uses(node: Node, app: microapps.App, inputs: Mapping[str, str]) -> Iterator[str]:
    """A pattern for each grant that it got, and for each action that it proposes when provoked."""
    actor = Actor(OWNER.principal, via=f"app:{app.manifest.name}")
    for grant in node.do(lambda core: list(core.grants.of(actor))):
        yield "Share " if grant.action == "app.sync" else f"(Run|Read .* of) {grant.action}\\b"
    for outcome in _provoked(microapps.Sandbox(app, inputs)):
        for proposal in outcome.proposals:
            to = f" to {proposal.args['to']!r}" if "to" in proposal.args else ""
            yield re.escape(f"Run {proposal.action}{to},")


def _provoked(box: microapps.Sandbox) -> Iterator[microapps.Outcome]:
    yield box.run(microapps.Tick())
    for query in box.app.manifest.queries:
        for value in _READINGS:
            with suppress(ValueError):  # Not every query has a value, or takes this one.
                yield box.read(query, {"value": value})
    for form in box.app.forms:
        with suppress(Refusal):
            yield box.run(microapps.Submit(form, {}))
    yield box.run(microapps.Mail("hello"))
    yield from box.wait(86_400)
