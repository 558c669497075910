"""A dialogue as chat models take it: the user and the assistant in turn, after one system text."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ..contract.models import Prompt, Remark

_MAX_RESULT_CHARS = 3000
_MAX_CHARS = 32_000


def excerpts(prompt: Prompt, after_result: str = "") -> Iterator[list[Remark]]:
    """The instructions with the last exchange, then with the last two, and so on."""
    orders = [prompt.instructions, *(r.text for r in prompt.dialogue if r.role == "system")]
    system = [Remark("system", "\n\n".join(filter(None, orders)))] * any(orders)
    turns = _turns([remark for remark in prompt.dialogue if remark.role != "system"], after_result)
    for start in reversed([index for index, turn in enumerate(turns) if turn.role == "user"]):
        yield system + turns[start:]
        if sum(len(turn.text) for turn in turns[start:]) > _MAX_CHARS:
            return


def _turns(remarks: Sequence[Remark], after_result: str) -> list[Remark]:
    """Few chat formats know tools, so a result joins the request that it is for."""
    turns = []
    for is_own, group in groupby(remarks, lambda remark: remark.role == "assistant"):
        said = [*group]
        parts = [r.text[:_MAX_RESULT_CHARS] if r.role == "tool" else r.text for r in said]
        if after_result and said[-1].role == "tool":
            parts.append(after_result)
        turns.append(Remark("assistant" if is_own else "user", "\n\n".join(parts)))
    return turns
