"""Answers in words: a dialogue is put in the model's own chat format, for it to continue."""

import codecs
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import attrgetter

from ..contract.errors import Refusal
from ..contract.models import Answer, Prompt, Remark
from .decoder.llama import Llama

MAX_READ_TOKENS = 2048
"""Earlier exchanges are left out to fit. A Pi takes minutes to read this many."""
MAX_WRITTEN_TOKENS = 512
_MAX_RESULT_CHARS = 3000
# A small model that always takes the likeliest token soon goes round in circles.
_LONGEST_REPEAT = 12
_ASK_AGAIN = "Using the result above, answer this in a full sentence: {}"


def write(llama: Llama, prompt: Prompt, on_text: Callable[[str], None]) -> Answer:
    """The same prompt gives the same words. They are all passed to `on_text`, in order."""
    before, context = llama.evaluated, _fitted(llama, prompt)
    written: list[int] = []
    text, decoder = "", codecs.getincrementaldecoder("utf-8")("replace")
    while len(written) < MAX_WRITTEN_TOKENS:
        likely = llama.after(context + written).copy()
        likely[_repeating(written)] = -float("inf")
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
    orders = [prompt.instructions, *(r.text for r in prompt.dialogue if r.role == "system")]
    system = Remark("system", "\n\n".join(filter(None, orders)))
    turns = _turns([remark for remark in prompt.dialogue if remark.role != "system"])
    fitted = None
    for start in reversed([i for i, turn in enumerate(turns) if turn.role == "user"]):
        tokens = llama.chat([system] * bool(system.text) + turns[start:])
        if len(tokens) > MAX_READ_TOKENS:
            break
        fitted = tokens
    if fitted is None:
        raise Refusal(
            "request_too_long",
            f"The request and its instructions exceed {MAX_READ_TOKENS} tokens; shorten them.",
        )
    return fitted


def _turns(remarks: Sequence[Remark]) -> list[Remark]:
    """By the user and the assistant in turn, which is all that many chat formats know."""
    turns = []
    for is_own, group in groupby(remarks, lambda remark: remark.role == "assistant"):
        said = sorted(group, key=attrgetter("role"))
        results = [r.text[:_MAX_RESULT_CHARS] for r in said if r.role == "tool"]
        words = "\n\n".join(r.text for r in said if r.role != "tool")
        text = "\n\n".join([*results, _ASK_AGAIN.format(words)]) if results else words
        turns.append(Remark("assistant" if is_own else "user", text))
    return turns
