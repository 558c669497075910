"""Whether a contact is named where a recipient would be, or is only spoken of.

In "Tell the vet that Ivo is coming", a small model is drawn to the one name that it sees. The
examples say which words lead to a recipient, and so who else may have been meant.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...contract.models import Tool
from .examples import Usage
from .slots import Slot, value_at
from .words import Word, fold, split, stems

Lead = tuple[str, str]
"""The two words before a place. Each is empty if the request starts later."""


def is_addressed(tool: Tool, slot: Slot, words: Sequence[Word], name: Word) -> bool:
    to_name, to_other = _leads(tool, slot)
    verbs = {last for _, last in to_name}
    usage = Usage(tool)
    *earlier, ((_, before_name), _) = _places(words[: words.index(name) + 1])
    for lead, word in earlier:
        if usage.is_filler(word) and stems(word.body):
            continue
        is_stranger = lead[1] in verbs and word.is_proper
        is_place_taken = to_name[lead] > 1 and not to_other[lead]
        is_better_placed = lead[1] in verbs and stems(lead[1]) and before_name not in verbs
        if is_stranger or is_place_taken or is_better_placed:
            return False
    return True


def opens_with_stranger(tool: Tool, slot: Slot, words: Sequence[Word]) -> bool:
    """Whether the first word of substance leads to a recipient, and an unknown name follows."""
    verbs = {last for _, last in _leads(tool, slot)[0]}
    for (_, before), word in _places(words):
        if stems(before):
            return before in verbs and word.is_proper
    return False


def _leads(tool: Tool, slot: Slot) -> tuple[Counter[Lead], Counter[Lead]]:
    """How often each is followed by the name, and by another word before the name has come."""
    to_name: Counter[Lead] = Counter()
    to_other: Counter[Lead] = Counter()
    for example in tool.examples:
        if isinstance(name := value_at(example.args, slot.path), str):
            for lead, word in _places(split(example.request, [name])):
                (to_name if word.names else to_other)[lead] += 1
                if word.names:
                    break
    return to_name, to_other


def _places(words: Sequence[Word]) -> Iterator[tuple[Lead, Word]]:
    terms = ["", "", *(fold(word.body) for word in words)]
    return (((terms[i], terms[i + 1]), word) for i, word in enumerate(words))
