"""Answers in words: a dialogue is put in the model's own chat format, for it to continue."""

import codecs
from collections.abc import Callable, Sequence

from ..contract.errors import Refusal
from ..contract.models import Answer, Prompt
from .chat import excerpts
from .decoder.llama import Llama

MAX_READ_TOKENS = 2048
"""Earlier exchanges are left out to fit. A Pi takes minutes to read this many."""
MAX_WRITTEN_TOKENS = 512
# A small model that always takes the likeliest token soon goes round in circles.
_LONGEST_REPEAT = 12
# Asked to answer the question instead, it tends to say yes whatever the result.
_AFTER_RESULT = "Rewrite the tool's reply as one plain sentence."
# With this word it quotes the call, and in later answers makes up calls of the same form.
_SHUNNED = " tool"


def write(llama: Llama, prompt: Prompt, on_text: Callable[[str], None]) -> Answer:
    """The same prompt gives the same words. They are all passed to `on_text`, in order."""
    before, context = llama.evaluated, _fitted(llama, prompt)
    shunned = llama.tokens(_SHUNNED)[:1] if prompt.dialogue[-1].role == "tool" else []
    written: list[int] = []
    text, decoder = "", codecs.getincrementaldecoder("utf-8")("replace")
    while len(written) < MAX_WRITTEN_TOKENS:
        likely = llama.after(context + written).copy()
        likely[_repeating(written) + shunned] = -float("inf")
        if llama.ends(token := int(likely.argmax())):
            break
        written.append(token)
        piece = decoder.decode(llama.spelling(token))
        if piece := piece if text else piece.lstrip():
            text += piece
            on_text(piece)
    is_cut = len(written) == MAX_WRITTEN_TOKENS
    return Answer(None, llama.evaluated - before, text=text, is_cut=is_cut)


def _repeating(written: Sequence[int]) -> list[int]:
    """The tokens that would say a long stretch again."""
    tail = written[-_LONGEST_REPEAT:]
    ends = range(_LONGEST_REPEAT, len(written))
    return [written[end] for end in ends if written[end - _LONGEST_REPEAT : end] == tail]


def _fitted(llama: Llama, prompt: Prompt) -> list[int]:
    """The instructions, and as many of the latest exchanges as there is room for."""
    fitted = None
    for turns in excerpts(prompt, _AFTER_RESULT):
        tokens = llama.chat(turns)
        if len(tokens) > MAX_READ_TOKENS:
            break
        fitted = tokens
    if fitted is None:
        raise Refusal(
            "request_too_long",
            f"The request and its instructions exceed {MAX_READ_TOKENS} tokens; shorten them.",
        )
    return fitted
