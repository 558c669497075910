"""From a prompt to a call: choose the tool, fill its slots, and keep only what is valid."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from ...contract.models import Call, Prompt, Tool
from . import schemas, transcript
from .choices import Option, ranked
from .cues import Cues
from .lessons import NO_TOOL
from .llama import Llama
from .search import Search
from .slots import Slot, assemble, slots
from .words import Word, split

# In nats, for a tool that takes a name which the request has, or needs one which it has not.
NAMED_BONUS = 2.0
UNNAMED_PRICE = 1.0


class Decoder:
    def __init__(self, llama: Llama) -> None:
        self._llama = llama
        self._offer = _Offer([])

    def propose(self, prompt: Prompt) -> Call | None:
        if self._offer.asked != list(prompt.tools):
            self._offer = _Offer(prompt.tools)
        if not self._offer.tools or not prompt.request.strip():
            return None
        words = split(prompt.request, set(chain.from_iterable(prompt.entities.values())))
        tokens = self._llama.begin(*self._offer.prefix)
        tokens += self._llama.tokens(transcript.question(prompt.request))
        closers = self._llama.tokens(transcript.END)
        _, option = next(ranked(self._llama, tokens, self._offer.options(words, prompt), closers))
        if not (tool := option.value):
            return None
        tokens += self._llama.tokens(transcript.value(tool.name))
        reading = Search(self._llama, tool, prompt, words).best(tokens)
        args = assemble(reading.values)
        # A name that is neither an argument nor part of a text may be the one that was meant.
        unused = [word for word in words if not word.mask & reading.used]
        for slot, name in _named(slots(tool), unused, prompt):
            if reading.values.get(slot.path) != name:
                args.pop(slot.path[0], None)
        return _valid(tool, args)


class _Offer:
    """All that follows from the tools alone, and so serves many requests."""

    def __init__(self, asked: Sequence[Tool]) -> None:
        self.asked = list(asked)
        self.tools = [tool for tool in asked if schemas.is_usable(tool.parameters)]
        self.prefix = transcript.prefix(self.tools)
        self._slots = [slots(tool) for tool in self.tools]
        self._cues = Cues([*self.tools, NO_TOOL])

    def options(self, words: Sequence[Word], prompt: Prompt) -> list[Option]:
        *bonuses, none_bonus = self._cues.bonuses(words)
        # The examples of "none" only balance those of the tools.
        options = [Option(NO_TOOL.name, price=-none_bonus * any(t.examples for t in self.tools))]
        is_nameless = not any(word.is_proper for word in words)
        for tool, places, bonus in zip(self.tools, self._slots, bonuses, strict=True):
            if _named(places, words, prompt):
                bonus += NAMED_BONUS
            elif is_nameless and any(slot.entity_kind and slot.required for slot in places):
                bonus -= UNNAMED_PRICE
            options.append(Option(tool.name, tool, price=-bonus))
        return options


def _named(places: Iterable[Slot], words: Sequence[Word], prompt: Prompt) -> list[tuple[Slot, str]]:
    """Each entity's slot, with each name among the words that could fill it."""
    return [
        (slot, name)
        for slot in places
        if slot.entity_kind
        for word in words
        for name in word.names
        if name in prompt.entities.get(slot.entity_kind, ())
    ]


def _valid(tool: Tool, args: dict[str, Any]) -> Call | None:
    """Drops each argument that breaks the schema. A call that lacks nothing is wholly valid."""
    schema = schemas.inlined(tool.parameters)
    properties, required = schema.get("properties", {}), schema.get("required", ())
    validator = schemas.validator(schema)
    args |= {
        n: part["const"] for n, part in properties.items() if "const" in part and n in required
    }
    broken = {error.path[0] for error in validator.iter_errors(args) if error.path}
    args = {n: value for n, value in args.items() if n not in broken and value is not None}
    missing = [name for name in required if name not in args]
    if missing or validator.is_valid(args):
        return Call(tool.name, args, missing)
    # A rule that spans arguments is broken, such as "one of these two".
    missing = [name for name in properties if name not in args]
    return Call(tool.name, args, missing) if missing else None
