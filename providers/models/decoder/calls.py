"""From a prompt to a call: choose the tool, then its listed values, then its spans."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from ...contract.models import ENTITY, Call, Prompt, Tool
from . import transcript
from .choices import NAMED_BONUS, Option, choose, options_for
from .cues import cue_bonuses
from .llama import Llama
from .spans import Reading, SpanSearch
from .words import Word, split


def propose(llama: Llama, prompt: Prompt) -> Call | None:
    if not prompt.tools or not prompt.request.strip():
        return None
    tools = [*prompt.tools, transcript.NO_TOOL]
    words = split(prompt.request, set(chain.from_iterable(prompt.entities.values())))
    tokens = llama.begin(transcript.prefix(tools) + transcript.question(prompt.request))
    options = [
        Option(tool.name, tool, bonus=cue + NAMED_BONUS * bool(_named(tool, words, prompt)))
        for tool, cue in zip(tools, cue_bonuses(tools, words), strict=True)
    ]
    tool = choose(llama, tokens, options).value
    if tool is transcript.NO_TOOL:
        return None
    args = _arguments(
        llama, tokens + llama.tokens(transcript.value(tool.name)), tool, words, prompt
    )
    missing = [name for name in tool.parameters.get("required", ()) if name not in args]
    return Call(tool.name, args, missing)


def _arguments(
    llama: Llama, tokens: Sequence[int], tool: Tool, words: Sequence[Word], prompt: Prompt
) -> dict[str, Any]:
    args = {}
    unused = list(words)
    for name, schema in transcript.arguments(tool).items():
        if transcript.is_span(schema):
            continue
        tokens = [*tokens, *llama.tokens(transcript.label(name))]
        option = choose(llama, tokens, options_for(schema, unused, prompt))
        tokens += llama.tokens(transcript.value(option.written))
        if option.word:
            unused.remove(option.word)
        if option.value is not None:
            args[name] = option.value
    search = SpanSearch(llama, tool, prompt.request, words)
    reading = search.complete(Reading(tokens, frozenset(unused)))
    # A name that is neither an argument nor part of a text may be the one that was meant.
    for name, other in _named(tool, reading.unused, prompt):
        if args.get(name) != other:
            args.pop(name, None)
    return {**args, **reading.texts}


def _named(tool: Tool, words: Iterable[Word], prompt: Prompt) -> list[tuple[str, str]]:
    """Each entity argument, with each name among the words that could fill it."""
    return [
        (argument, name)
        for argument, schema in transcript.arguments(tool).items()
        if ENTITY in schema
        for word in words
        for name in word.names
        if name in prompt.entities.get(schema[ENTITY], ())
    ]
