"""What the actions that only read have in common."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import reduce
from itertools import islice
from operator import or_
from typing import ClassVar, TypeVar

from pydantic import Field

from ....providers.contract.actions import (
    Arguments,
    Binding,
    Effect,
    Labels,
    LocalAction,
    Outcome,
    Permit,
    State,
)
from ..words.names import fold_name

A = TypeVar("A", bound=Arguments)

MAX_LINES = 10
TEXT = "text"
"""The one field of a private read."""
Line = tuple[str, Labels]


def found_reason(count: int) -> str:
    return f"found {count}"


class Nothing(Arguments):
    pass


class Words(Arguments):
    words: str = Field(description="what to look for", min_length=1, max_length=200)

    def are_in(self, text: str) -> bool:
        folded = fold_name(text)
        return all(word in folded for word in fold_name(self.words).split())


class PrivateRead(LocalAction[A]):
    """Lists the owner's own texts, which are private, with the labels that each came with."""

    effect = Effect.READ
    if_none: ClassVar[str]

    @abstractmethod
    def lines(self, args: A) -> Iterable[Line]:
        """Newest first."""

    def most(self, args: A) -> int:
        return MAX_LINES

    def bind(self, args: A) -> Binding[A]:
        return Binding(args, fields=[TEXT])

    def describe(self, args: A) -> str:
        return self.summary + (f': "{args.words}"' if isinstance(args, Words) else "")

    def perform(self, permit: Permit, args: A) -> Outcome:
        found = list(islice(self.lines(args), self.most(args)))[::-1]
        private = Labels(private=frozenset([(self.name, TEXT)]))
        return Outcome(
            State.COMMITTED,
            found_reason(len(found)),
            result="\n".join(" ".join(text.split()) for text, _ in found) or self.if_none,
            labels=reduce(or_, (labels for _, labels in found), private),
        )
