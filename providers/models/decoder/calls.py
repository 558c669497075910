"""From a prompt to a call: choose the tool, fill its slots, and keep only what is valid."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from jsonschema import Draft202012Validator

from ...contract.models import PASSAGES, Call, Entities, Prompt, Tool
from . import schemas, transcript
from .choices import ranked
from .llama import Llama
from .offers import Offer, Offers, named
from .passages import answering
from .search import Search
from .slots import assemble, slots
from .words import Word, split

MAX_SOURCE_CHARS = 2000
"""Of the request and the results together, from which a form is filled in."""


class Decoder:
    def __init__(self, llama: Llama) -> None:
        self._llama = llama
        self._offers = Offers([])

    def propose(self, prompt: Prompt) -> Call | None:
        if not prompt.request.strip():
            return None
        if prompt.must_call:
            return self._fill_in(prompt.tools[0], prompt)
        if self._offers.asked != list(prompt.tools):
            self._offers = Offers(prompt.tools)
        words = split(prompt.request, set(chain.from_iterable(prompt.entities.values())))
        calls = (self._call(offer, prompt, words) for offer in self._offers.in_turn(words))
        return next(filter(None, calls), None)

    def _call(self, offer: Offer, prompt: Prompt, words: Sequence[Word]) -> Call | None:
        tokens = self._llama.begin(*offer.prefix)
        tokens += self._llama.tokens(transcript.task(offer.tools, prompt))
        closers = self._llama.tokens(transcript.END)
        options = offer.options(words, prompt.entities)
        if likeliest := min(options, key=lambda option: option.price).value:
            guess = _opening(likeliest, words, prompt.entities)
            self._llama.foresee(tokens, self._llama.tokens(guess))
        _, option = next(ranked(self._llama, tokens, options, closers))
        if not (tool := option.value):
            return None
        return self._arguments(tool, prompt, words, tokens)

    def _fill_in(self, form: Tool, prompt: Prompt) -> Call | None:
        if not schemas.is_usable(form.parameters):
            return None
        for slot in slots(form):
            if slot.schema.get(PASSAGES) and (passages := schemas.listed(slot.schema)):
                found = answering(self._llama, prompt.request, list(map(str, passages)))
                return _valid(form, {slot.name: found})
        source = " ".join([prompt.request, *prompt.results])[:MAX_SOURCE_CHARS]
        prompt = replace(prompt, request=source)
        tokens = self._llama.begin(*transcript.form_prefix(form))
        tokens += self._llama.tokens(transcript.task([form], prompt))
        return self._arguments(form, prompt, split(source), tokens)

    def _arguments(
        self, tool: Tool, prompt: Prompt, words: Sequence[Word], tokens: list[int]
    ) -> Call | None:
        tokens = tokens + self._llama.tokens(transcript.value(tool.name))
        reading = Search(self._llama, tool, prompt, words).best(tokens)
        args = assemble(reading.values)
        # A name that is neither an argument nor part of a text may be the one that was meant.
        unused = [word for word in words if not word.mask & reading.used]
        for slot, name in named(slots(tool), unused, prompt.entities):
            if reading.values.get(slot.path) != name:
                args.pop(slot.path[0], None)
        return _valid(tool, args)


def _opening(tool: Tool, words: Sequence[Word], entities: Entities) -> str:
    """How its call would start: up to the first argument that is not a name in the request."""
    text = transcript.value(tool.name)
    for slot in slots(tool):
        if slot.is_compound:
            break
        text += transcript.lead(tool, slot)
        name = next((word for word in words if named([slot], [word], entities)), None)
        if name is None:
            break
        text += transcript.value(name.body)
    return text


def _valid(tool: Tool, args: dict[str, Any]) -> Call | None:
    """Drops each argument that breaks the schema. A call that lacks nothing is wholly valid."""
    schema = schemas.inlined(tool.parameters)
    properties, required = schema.get("properties", {}), schema.get("required", ())
    validator = Draft202012Validator(schema)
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
