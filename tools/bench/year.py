"""A busy hub that nobody visits for a year, in virtual time.

Its cap is small and its mail expires, so that the year reaches every limit. The hub is never
restarted; its model's answers are scripted.
"""

import gc
import random
import shutil
import time
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ...daemon.agent.grants import AGENT, ASSISTANT
from ...daemon.agent.planning.questions import Question
from ...daemon.agent.service import Agent
from ...daemon.core import Core
from ...daemon.kernel.authority import DAY_S, HOUR_S
from ...daemon.kernel.executor import Plan
from ...daemon.kernel.record import Reading
from ...daemon.kernel.words.ids import new_id
from ...providers.contract.models import Answer, Call
from . import Bench, Figure
from .process import own_resident_mib
from .world import Node, World

DAYS = 365
LIMITS = {"max_mb": 20, "archive_mb": 5, "mail_days": 90}

_VISITS_A_DAY = 8
_WORDS = "gate north pump diesel tank bridge open closed low ford camp sheep rain noon fence back"


@dataclass(frozen=True, slots=True)
class Cost:
    record_mb: float
    archive_mb: float
    memory_mib: float
    start_ms: float


class Year:
    """Ana and Ben pass the hub in turn, and never meet. A guest and a stranger are near it."""

    def __init__(self, folder: Path, limits: dict[str, Any], seed: int = 1) -> None:
        self.world = world = World(folder)
        self.hub, self.ana, self.ben = world.team("Hub", "Ana", "Ben", record=limits)
        hub = self.hub
        for node, other in ((hub, "Ana"), (self.ana, "Hub")):
            node.call("app.install", name="check-in", inputs={"team": other})
        self._guest, self._stranger = (world.handset(name, hub) for name in ("Ivo", "Passer"))
        hub.call("guest.add", name="Ivo", radio="Ivo")
        hub.do(lambda core: core[Agent].assistant.choose_model(Path("scripted.gguf")))
        self._random = random.Random(seed)
        self.sent = self.delivered = 0
        """Each day's messages are counted a day later, once their lifetime is over."""
        self._yesterdays: list[tuple[Node, str]] = []

    def live_a_day(self) -> None:
        world, hub, ana, ben = self.world, self.hub, self.ana, self.ben
        end, sent = world.now + DAY_S, []
        for _visit in range(_VISITS_A_DAY):
            for node, to in ((ana, "Ben"), (ben, "Hub"), (hub, "Ana")):
                sent.append((node, node.send(to, self._text())))
            hub.do(partial(self._answer, f"remind me in an hour about {self._text()}"))
            self._guest.visit(hub)
            self._guest.say(hub, f"mail Hub {self._text()}")
            for visitor in (ana, ben, ana):
                world.meet(hub, visitor, for_s=self._random.uniform(600, 1200))
            world.run(HOUR_S)
        self._stranger.say(hub, self._text())
        ana.call("app.press", name="check-in", button="ok", values={})
        world.run(end - world.now)
        self.sent += len(self._yesterdays)
        self.delivered += sum(node.state(step) == "delivered" for node, step in self._yesterdays)
        self._yesterdays = sent
        for log in (world.aired, world.texts, self._guest.texts, self._stranger.texts):
            log.clear()

    def _text(self) -> str:
        return " ".join(self._random.choices(_WORDS.split(), k=self._random.randint(3, 20)))

    def _answer(self, request: str, core: Core) -> None:
        thought = core[Agent].assistant.begin_thought(ASSISTANT, new_id(), request)
        call = Call("reminder.create", {"text": request, "when": "in 1 hour"})
        core[Agent].assistant.end_thought(thought, Answer(call, tokens=200), cpu_s=1.0)
        question = Question(thought.job, ASSISTANT, Plan(request, (), AGENT))
        core[Agent].assistant.act(question, thought, [call])


def _cost(year: Year) -> Cost:
    hub = year.hub
    gc.collect()
    memory_mib = own_resident_mib()
    copy = Path(shutil.copyfile(hub.path, hub.path.with_name("copy.db")))

    def start_ms() -> float:
        reading, began = Reading("another boot", 0.0, 0.0, False), time.process_time()
        with closing(Core(copy, hub.config, hub.identity, lambda: reading)) as core:
            core.perform(lambda core: None)
            return (time.process_time() - began) * 1000

    archive_bytes = hub.call("record.size")["archive_bytes"]
    best_ms = min(start_ms() for _try in range(9))
    return Cost(copy.stat().st_size / 1e6, archive_bytes / 1e6, memory_mib, best_ms)


async def measure(bench: Bench) -> list[Figure]:
    year, costs = Year(bench.folder, LIMITS), {}
    for day in range(1, DAYS + 1):
        year.live_a_day()
        if day in (10, 120, 240, 300, DAYS):
            costs[day] = _cost(year)
    events = year.hub.call("record.rebuild")["events"]
    figures = [
        Figure("events on the hub", events, ""),
        Figure(f"of {year.sent} messages, delivered", year.delivered, "", at_least=year.sent),
    ]
    for day, cost in costs.items():
        figures += [
            Figure(f"day {day}: record", cost.record_mb, "MB", at_most=1.1 * LIMITS["max_mb"]),
            Figure(f"day {day}: archive", cost.archive_mb, "MB", at_most=LIMITS["archive_mb"]),
            Figure(f"day {day}: memory of all three nodes", cost.memory_mib, "MiB"),
            Figure(f"day {day}: CPU to open the hub", cost.start_ms, "ms"),
        ]
    return figures
