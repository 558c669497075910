"""Which tools the model is shown together.

Tools with examples make one offer, which is the same for every request and so is read only once.
The others come and go in any number, so the few that are most like the request make an offer of
their own, and leave the first as it is.
"""

from collections.abc import Iterator, Sequence

from ...contract.models import CONTACT, Entities, Tool
from . import schemas, transcript
from .choices import Option
from .cues import Cues, likeness
from .lessons import NO_TOOL
from .recipients import opens_with_stranger
from .slots import Slot, slots
from .words import Word

MAX_UNTAUGHT = 5
CLEAR_LIKENESS = 5.0
"""In nats. A tool without examples that is so like the request is tried before those with them."""

# In nats, for a tool that takes a name which the request has, or needs one which it has not.
NAMED_BONUS = 2.0
UNNAMED_PRICE = 2.0
NAMELESS_PRICE = 1.0
"""Less for a person, who may well be a stranger, and nothing if a capital suggests one."""
STRANGER_BONUS = 5.0
"""For a stranger in a recipient's place: about what a contact's name earns, with its cues."""


class Offer:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self.tools = tools
        self.prefix = transcript.prefix(tools)
        self._slots = [slots(tool) for tool in tools]
        self._cues = Cues([*tools, NO_TOOL])

    def options(self, words: Sequence[Word], entities: Entities) -> list[Option]:
        *bonuses, none_bonus = self._cues.bonuses(words)
        # The examples of "none" only balance those of the tools.
        options = [Option(NO_TOOL.name, price=-none_bonus * any(t.examples for t in self.tools))]
        is_nameless = not any(word.is_proper for word in words)
        for tool, places, bonus in zip(self.tools, self._slots, bonuses, strict=True):
            for slot in places:
                if named([slot], words, entities):
                    bonus += NAMED_BONUS
                elif slot.entity_kind == CONTACT:
                    bonus -= NAMELESS_PRICE * (slot.required and is_nameless)
                    bonus += STRANGER_BONUS * opens_with_stranger(tool, slot, words)
                elif slot.entity_kind:
                    bonus -= UNNAMED_PRICE * slot.required
            options.append(Option(tool.name, tool, price=-bonus))
        return options


class Offers:
    """All that follows from the tools alone, and so serves many requests."""

    def __init__(self, asked: Sequence[Tool]) -> None:
        self.asked = list(asked)
        usable = [tool for tool in asked if schemas.is_usable(tool.parameters)]
        taught = [tool for tool in usable if tool.examples]
        self._taught = Offer(taught) if taught else None
        self._untaught = [tool for tool in usable if not tool.examples]

    def in_turn(self, words: Sequence[Word]) -> Iterator[Offer]:
        """Each is tried if the one before gave no call."""
        alike = {i: likeness(tool, words) for i, tool in enumerate(self._untaught)}
        likest = sorted(alike, key=lambda i: -alike[i])[:MAX_UNTAUGHT]
        shortlist = [self._untaught[i] for i in sorted(likest) if alike[i] > 0 or not self._taught]
        offers = [self._taught, Offer(shortlist) if shortlist else None]
        is_clear = max(alike.values(), default=0) >= CLEAR_LIKENESS
        return filter(None, reversed(offers) if is_clear else offers)


def named(
    places: Sequence[Slot], words: Sequence[Word], entities: Entities
) -> list[tuple[Slot, str]]:
    """Each entity's slot, with each name among the words that could fill it."""
    return [
        (slot, name)
        for slot in places
        if slot.entity_kind
        for word in words
        for name in word.names
        if name in entities.get(slot.entity_kind, ())
    ]
