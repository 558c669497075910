"""Arguments with a short list of possible values: names, enums, booleans and numbers."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...contract.models import ENTITY, Prompt
from . import transcript
from .llama import Llama
from .transcript import Schema
from .words import Word, fold

NAMED_BONUS = 2.0
"""In nats, for a choice that the request itself names."""

_NUMBER = re.compile(r"[$€£(]?(-?(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,18})(\.\d+)?)[^\d]*")
_BOUNDS: dict[str, Callable[[float, float], bool]] = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
    "multipleOf": lambda number, step: number % step == 0,
}


@dataclass(frozen=True, slots=True)
class Option:
    written: str
    value: Any = None
    """None leaves the argument unsettled."""
    word: Word | None = None
    """The word of the request that it uses up."""
    bonus: float = 0


def choose(llama: Llama, context: Sequence[int], options: Sequence[Option]) -> Option:
    """Follows the likeliest token until one option is left, which mostly takes one pass."""
    left: dict[tuple[int, ...], Option] = {}
    for option in options:
        written = llama.tokens(transcript.value(option.written)) + llama.tokens(transcript.END)
        left.setdefault(tuple(written), option)
    depth = 0
    while len(left) > 1:
        if len({tokens[depth] for tokens in left}) > 1:
            likely = llama.after([*context, *next(iter(left))[:depth]])
            _, best = max((likely[t[depth]] + o.bonus, t[depth]) for t, o in left.items())
            left = {tokens: option for tokens, option in left.items() if tokens[depth] == best}
        depth += 1
    [chosen] = left.values()
    return chosen


def options_for(schema: Schema, words: Sequence[Word], prompt: Prompt) -> list[Option]:
    unsaid = Option(transcript.UNSAID)
    if ENTITY in schema:
        return [unsaid, *(_name(word, prompt.entities.get(schema[ENTITY], ())) for word in words)]
    if "const" in schema:
        return [Option(transcript.spell(schema["const"]), schema["const"])]
    if values := schema.get("enum", [True, False] if schema.get("type") == "boolean" else []):
        return [unsaid, *(_listed(value, words) for value in values)]
    if schema.get("type") in ("integer", "number"):
        return [unsaid, *filter(None, (_number(word, schema) for word in words))]
    return [unsaid]


def _listed(value: Any, words: Sequence[Word]) -> Option:
    written = transcript.spell(value)
    said = any(fold(word.body) == fold(written) for word in words)
    return Option(written, value, bonus=NAMED_BONUS if said else 0)


def _name(word: Word, known: Sequence[str]) -> Option:
    """Every word may be chosen, so that a stranger is not taken for a contact named later on."""
    names = [name for name in word.names if name in known]
    return Option(word.body, names[0] if len(names) == 1 else None, word)


def _number(word: Word, schema: Schema) -> Option | None:
    match = _NUMBER.fullmatch(word.body)
    if not match or (match[2] and schema["type"] == "integer"):
        return None
    digits = match[1].replace(",", "")
    number = float(digits) if match[2] else int(digits)
    allowed = all(within(number, schema[key]) for key, within in _BOUNDS.items() if key in schema)
    return Option(digits, number if allowed else None, word)
