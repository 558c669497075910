"""Which passage answers a question: the one after which the model most expects that question.

Asked outright whether a passage is the answer, a small model nearly always says yes.
"""

from collections.abc import Sequence

from . import transcript
from .choices import surprise_at
from .llama import Llama

LEAST_GAIN = 0.4
"""The share of its surprise at the question that a passage must take away."""
MAX_PASSAGES = 8

_LESSON = (
    "Note: The ferry leaves Oban at 7 and takes an hour.\nQuestion: How long is the crossing?\n"
    "Note: Rosa keeps the hall key.\nQuestion: who can unlock the hall"
)
_UNRELATED = "See the other page."


def answering(llama: Llama, question: str, passages: Sequence[str]) -> str | None:
    lesson, asked = llama.begin(_LESSON, ""), llama.tokens(transcript.value(question))

    def surprise(passage: str) -> float:
        context = lesson + llama.tokens(f"\nNote:{transcript.value(passage)}\nQuestion:")
        predictions = llama.along(context[:-1], [context[-1], *asked[:-1]])
        return sum(surprise_at(p, [token]) for token, p in zip(asked, predictions, strict=True))

    unaided = surprise(_UNRELATED)
    gains = [1 - surprise(passage) / unaided for passage in passages[:MAX_PASSAGES]]
    return passages[gains.index(max(gains))] if max(gains) >= LEAST_GAIN else None
