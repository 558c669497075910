"""Choosing among a short list of values: tools, names, enums, booleans and numbers."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from . import transcript
from .llama import Llama, LogProbs

_CLOSE = -1
"""Stands for whichever token may follow a value."""


@dataclass(frozen=True, slots=True)
class Option:
    written: str
    value: Any = None
    """None leaves the argument unsettled."""
    mask: int = 0
    """The characters of the request that it uses up."""
    price: float = 0
    """In nats, added to the model's surprise."""


def ranked(
    llama: Llama,
    context: Sequence[int],
    options: Sequence[Option],
    closers: Sequence[int],
    margin: float = 0,
) -> Iterator[tuple[float, Option]]:
    """The cheapest and those within `margin` of it, in order and with their costs.

    The model is asked only where options part ways. With no `closers`, anything may follow one.
    """
    spelt: dict[tuple[int, ...], Option] = {}
    for option in sorted(options, key=lambda option: option.price):
        spelt.setdefault((*llama.tokens(transcript.value(option.written)), _CLOSE), option)
    order = count()
    forks = [(0.0, next(order), 0.0, 0, list(spelt))] if spelt else []
    limit = math.inf
    while forks and forks[0][0] <= limit:
        cost, _, surprise, depth, left = heapq.heappop(forks)
        if depth and len(left) == 1:
            limit = min(limit, cost + margin)
            yield cost, spelt[left[0]]
            continue
        while depth and len({tokens[depth] for tokens in left}) == 1:
            depth += 1
        likely = llama.after([*context, *left[0][:depth]])
        for token in dict.fromkeys(tokens[depth] for tokens in left):
            branch = [tokens for tokens in left if tokens[depth] == token]
            total = surprise + surprise_at(likely, closers if token == _CLOSE else [token])
            least = total + spelt[branch[0]].price
            heapq.heappush(forks, (least, next(order), total, depth + 1, branch))


def surprise_at(likely: LogProbs, tokens: Sequence[int]) -> float:
    """At any one of these."""
    return -float(np.logaddexp.reduce(likely[list(tokens)])) if tokens else 0
