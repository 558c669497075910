"""The values that a slot could take, other than stretches of text."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ...contract.models import CONTACT, Prompt, Tool
from . import schemas, transcript
from .choices import Option
from .numerals import numerals
from .recipients import is_addressed
from .slots import Slot
from .words import Word, stems

# In nats, like the model's surprise.
REQUIRED_PRICE = 2.5
"""For leaving out a required argument."""
SPOKEN_PRICE = 3.0
"""For leaving out an argument when the request spells one of its listed values."""
UNSPOKEN_PRICE = 2.0
"""For a listed value that the request gives no sign of."""
OPTIONAL_PRICE = 1.0
"""On top of that, if the argument could be left out."""
SUGGESTED_PRICE = 3.0
"""For a text that only the argument's description has."""
DESCRIBED_BONUS = 2.5
"""For a `const`, with each word of the request that its description has."""

_DENIAL = re.compile(
    r"(\b(no|not|non|never|without|exclud\w+|skip|disable|off)|n['’]t)\b[^,.;]*$", re.IGNORECASE
)
_NEAR_DENIAL = re.compile(r"\b(no|not|nobody|nothing|without)( \w+){0,2} $", re.IGNORECASE)


class Options:
    def __init__(self, tool: Tool, prompt: Prompt, words: Sequence[Word]) -> None:
        self._tool = tool
        self._words = words
        self._entities = prompt.entities
        self._is_form = prompt.must_call
        self._stems = {word: stems(word.body) for word in words}
        self._request = prompt.request
        self._numerals = numerals(prompt.request)

    def stated(self, slots: Sequence[Slot]) -> set[int]:
        """The masks of all in the request that looks like a value for one of these."""
        masks = {n.mask for n in self._numerals if n.in_digits}
        for slot in slots:
            for form in schemas.forms(slot.schema):
                for value in schemas.listed(form) or ():
                    signs, share = self._signs(slot, value, 0)
                    masks.update(word.mask for word in signs[-1:] if share == 1)
        return masks

    def of(self, slot: Slot, used: int) -> list[Option]:
        """With that of leaving it unsaid, unless a list has just been continued."""
        options = self._values(slot, used)
        if slot.most and slot.index:
            return options
        is_listed = any(schemas.listed(form) for form in schemas.forms(slot.schema))
        if options and is_listed and slot.required and self._is_form:
            return options
        is_spoken = is_listed and any(option.mask and not option.price for option in options)
        price = REQUIRED_PRICE * (slot.required and not slot.entity_kind) + SPOKEN_PRICE * is_spoken
        return [*options, Option(transcript.UNSAID, price=price)]

    def _values(self, slot: Slot, used: int) -> list[Option]:
        if slot.entity_kind:
            return self._names(slot, used)
        found = [o for form in schemas.forms(slot.schema) for o in self._of(slot, form, used)]
        return [option for option in found if slot.admits(option.value)]

    def _of(self, slot: Slot, form: schemas.Schema, used: int) -> Iterator[Option]:
        if "const" in form and "description" in form:
            yield self._described(form)
        elif (values := schemas.listed(form)) is not None:
            yield from (self._listed(slot, value, used) for value in values)
        elif form["type"] in ("integer", "number"):
            for numeral in self._numerals:
                if not numeral.mask & used:
                    yield Option(transcript.spell(numeral.value), numeral.value, numeral.mask)
        elif form["type"] == "string" and slot.required:
            for _, text in re.findall(r"(?<!\w)(['\"])(\w[^'\"]{0,30})\1", slot.about):
                yield Option(text, text, price=SUGGESTED_PRICE)

    def _listed(self, slot: Slot, value: Any, used: int) -> Option:
        signs, share = self._signs(slot, value, used)
        price = (1 - share) * (UNSPOKEN_PRICE + OPTIONAL_PRICE * (not slot.required))
        return Option(transcript.spell(value), value, sum(word.mask for word in signs), price)

    def _described(self, form: schemas.Schema) -> Option:
        """A category: it uses up no word, and "nobody hurt" is no sign of an injury."""
        written = transcript.spell(form["const"])
        said = [self._stems[word] for word in self._words if not self._is_denied(word)]
        signs = stems(f"{written} {form['description']}") & set().union(*said)
        return Option(written, form["const"], price=-DESCRIBED_BONUS * len(signs))

    def _is_denied(self, word: Word) -> bool:
        return bool(_NEAR_DENIAL.search(self._request[max(0, word.start - 30) : word.start]))

    def _signs(self, slot: Slot, value: Any, used: int) -> tuple[list[Word], float]:
        """The words that state a value, and how fully. A boolean is stated by its name."""
        wanted = stems(slot.name if isinstance(value, bool) else transcript.spell(value))
        signs = {
            stem: word
            for word in reversed(self._words)
            for stem in self._stems[word] & wanted
            if not word.mask & used
        }
        words = [word for word in self._words if word in signs.values()]
        if not isinstance(value, bool):
            return words, len(signs) / max(1, len(wanted))
        denied = any(_DENIAL.search(self._request[max(0, w.start - 30) : w.end]) for w in words)
        return words, bool(words) and value != denied

    def _names(self, slot: Slot, used: int) -> list[Option]:
        """Every word may be chosen, so that a stranger is not taken for a contact named later."""
        options: list[Option] = []
        for word in self._words:
            option = self._name(slot, word)
            is_spoken_of = word.names and not option.value and any(o.value for o in options)
            if not (word.mask & used or is_spoken_of):
                options.append(option)
        return options

    def _name(self, slot: Slot, word: Word) -> Option:
        names = [n for n in word.names if n in self._entities.get(slot.entity_kind or "", ())]
        possessive = word.tail[:2] if word.tail[1:2] == "s" else ""
        is_sure = len(names) == 1
        if is_sure and slot.entity_kind == CONTACT:
            is_sure = not possessive and is_addressed(self._tool, slot, self._words, word)
        return Option(word.body + possessive, names[0] if is_sure else None, word.mask)
