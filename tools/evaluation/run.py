"""Puts each case to both ways in turn, so that they meet the same load on the machine."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Any

from ...providers.contract.errors import Refusal
from ...providers.contract.models import Call, Entities, Prompt, Tool
from ...providers.extras import require_extra
from .cases import Case

Way = Callable[[Prompt], Call | None]

OURS, STOCK = "waypost", "stock"


@dataclass(frozen=True, slots=True)
class Outcome:
    line: int
    way: str
    right: bool
    wrong_person: bool
    call: Call | None
    error: str | None
    time_s: float
    cpu_s: float


def load_ways(model: Path, with_stock: bool) -> dict[str, Way]:
    require_extra("llm", "llama_cpp")
    from ...providers.models.decoder.calls import Decoder
    from ...providers.models.decoder.llama import Llama
    from .stock import Stock

    ways: dict[str, Way] = {OURS: Decoder(Llama(model)).propose}
    return ways | ({STOCK: Stock(model).propose} if with_stock else {})


def run(
    cases: Iterable[Case],
    ways: Mapping[str, Way],
    tools: Sequence[Tool],
    entities: Entities,
) -> Iterator[Outcome]:
    for case in cases:
        prompt = Prompt(case.request, tools if case.tools is None else case.tools, entities)
        for name, way in ways.items():
            yield _try(case, name, way, prompt)


def _try(case: Case, name: str, way: Way, prompt: Prompt) -> Outcome:
    call = error = None
    started_s, started_cpu_s = time.perf_counter(), time.process_time()
    try:
        call = way(prompt)
    except Refusal as refusal:
        error = str(refusal)
    time_s, cpu_s = time.perf_counter() - started_s, time.process_time() - started_cpu_s
    step = case.expected.step_of(call)
    right = not error and case.expected.accepts(step)
    misdirected = case.expected.is_misdirected(step)
    return Outcome(case.line, name, right, misdirected, call, error, time_s, cpu_s)


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    names = dict.fromkeys(outcome.way for outcome in outcomes)
    ways = {name: _score([each for each in outcomes if each.way == name]) for name in names}
    ratio = ways[OURS]["median_s"] / ways[STOCK]["median_s"] if STOCK in ways else None
    return {
        "cases": len(outcomes) // len(ways),
        "ways": ways,
        "time_ratio": ratio,
        "outcomes": [asdict(outcome) for outcome in outcomes],
    }


def _score(outcomes: Sequence[Outcome]) -> dict[str, float]:
    right = sum(outcome.right for outcome in outcomes)
    return {
        "right": right,
        "accuracy": right / len(outcomes),
        "wrong_person": sum(outcome.wrong_person for outcome in outcomes),
        "errors": sum(bool(outcome.error) for outcome in outcomes),
        "median_s": median(outcome.time_s for outcome in outcomes),
        "median_cpu_s": median(outcome.cpu_s for outcome in outcomes),
    }
