"""How often the bundled agents are right with the 360M model, on requests kept from tuning."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from statistics import median
from typing import Any

import click
import trio
import yaml

from ...daemon.agent.instances.sandbox import Copy
from ...daemon.agent.operations.runs import instance_for, show
from ...daemon.agent.packages.evaluations import Given
from ...daemon.agent.service import Agent
from ...daemon.agent.thinking.agent_loop import AgentLoop
from ...daemon.agent.thinking.model_host import ModelHost
from ...daemon.agent.thinking.replies import NOT_FOUND
from ...daemon.shell.turns import Turns
from ...providers.contract.models import Answer, Prompt
from ...providers.models.pull import pull
from . import Bench, Figure
from .drafts import MODEL
from .world import World

Json = Mapping[str, Any]

_SENDERS = "Maya", "Tom", "Priya", "Luis", "Noor"


async def measure(bench: Bench) -> list[Figure]:
    cases = yaml.safe_load(files(__package__).joinpath("bundled_requests.yaml").read_text("utf-8"))
    trial = Trial(bench.folder)
    return [*await trial.brief(cases), *await trial.notes(cases), *await trial.triage(cases)]


class _Here(ModelHost):
    """The model in this process, where its processor time can be read."""

    def __init__(self, path: Path) -> None:
        from ...providers.models.decoder.calls import Decoder
        from ...providers.models.decoder.llama import Llama

        self._decoder = Decoder(Llama(path))

    async def propose(self, path: Path, prompt: Prompt) -> Answer:
        return Answer(self._decoder.propose(prompt), 0)


@dataclass
class _Tally:
    agent: str
    right: Counter[str] = field(default_factory=Counter)
    asked: Counter[str] = field(default_factory=Counter)
    cpu_s: list[float] = field(default_factory=list)

    def add(self, what: str, is_right: bool, case: object, got: object) -> None:
        self.asked[what] += 1
        self.right[what] += is_right
        if not is_right:
            click.echo(f"Missed {what}, {case!r}: {got!r}", err=True)

    def figures(self) -> list[Figure]:
        return [
            *(
                Figure(f"{self.agent}: {what}, of {n}", self.right[what], "right")
                for what, n in self.asked.items()
            ),
            Figure(f"{self.agent}: processor time for a run, median", median(self.cpu_s), "s"),
        ]


class Trial:
    def __init__(self, folder: Path) -> None:
        path = pull(MODEL, lambda *_: None)
        self._model, self._node = _Here(path), World(folder).node("Hub")
        self._node.call("model.use", path=str(path))

    async def brief(self, cases: Json) -> list[Figure]:
        tally, wanted = _Tally("morning-brief"), cases["mail"]
        texts = sorted(text for texts in wanted.values() for text in texts)
        mail = [{"from": _SENDERS[n % len(_SENDERS)], "text": t} for n, t in enumerate(texts)]
        reply = (await self._run(tally, "", mail=mail))["reply"]
        sections = dict(part.split("\n", 1) for part in f"\n\n{reply}".split("\n\n## ")[1:])
        for title, texts in wanted.items():
            for text in texts:
                tally.add(f"mail under {title}", text in sections.get(title, ""), text, "")
        return tally.figures()

    async def notes(self, cases: Json) -> list[Figure]:
        tally = _Tally("field-notes")
        for question, answer in cases["questions"].items():
            reply = (await self._run(tally, question, files=cases["files"]))["reply"]
            if answer is None:
                tally.add("says that it has no answer", NOT_FOUND in reply, question, reply)
                continue
            name, line = next(
                (name, number)
                for name, text in cases["files"].items()
                for number, line in enumerate(text.splitlines(), 1)
                if answer in line
            )
            is_right = answer in reply and reply.startswith(f"[{name}:{line}")
            tally.add("quotes and cites the answer", is_right, question, reply)
        for request, note in cases["notes"].items():
            steps = (await self._run(tally, request, files=cases["files"]))["steps"]
            kept = steps[-1]["args"] if steps else None
            tally.add("keeps the note", kept == {"content": note}, request, kept)
        return tally.figures()

    async def triage(self, cases: Json) -> list[Figure]:
        tally = _Tally("triage")
        for report, (kind, urgency, place, people) in cases["reports"].items():
            got = (await self._run(tally, report))["output"] or {}
            copied = got.get("place", "")
            # A place may come with "the" or "behind the".
            extra_words = len(copied.split()) - len((place or "").split())
            is_placed = place in copied and extra_words <= 2 if place else not copied
            verdicts = {
                "kind": got.get("kind") == kind,
                f"urgency when {urgency}": got.get("urgency") == urgency,
                "place": is_placed,
                "people": got.get("people") == people,
            }
            for what, is_right in {**verdicts, "whole record": all(verdicts.values())}.items():
                tally.add(what, is_right, report, got)
        return tally.figures()

    async def _run(self, tally: _Tally, request: str, **given: Any) -> Json:
        """On the real loop, in a sandbox that holds only what is given."""
        copy = self._node.do(lambda core: Copy.of(core, instance_for(core, tally.agent)))
        turns = Turns(copy.open(Given.model_validate(given)), lambda transmission: None)
        started = time.process_time()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(turns.run)
            run = await turns.call(lambda core: core[Agent].runs.order(copy.instance, request, {}))
            await AgentLoop(turns, self._model).empty_queue()
            shown = await turns.call(lambda core: show(core, run.id))
            nursery.cancel_scope.cancel()
        tally.cpu_s.append(time.process_time() - started)
        return shown
