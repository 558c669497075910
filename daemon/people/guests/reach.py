"""How many radios may repeat a text on its way to a stock radio."""

from typing import NamedTuple, Self

UNANSWERED = "their radio did not answer"


class Reach(NamedTuple):
    first: int
    most: int
    """For a second try, since the way there can be longer than the way here."""
    doubt: str
    """What to say if no ACK comes."""

    @classmethod
    def of(cls, heard_hops: int | None, needed_hops: int, radio_limit: int, cap: float) -> Self:
        """`needed_hops` goes past the radio's limit, as its own ACKs do, but not past the cap."""
        most = int(min(max(radio_limit, needed_hops), cap))
        first = most if heard_hops is None else min(most, max(heard_hops + 1, needed_hops))
        if (distance := max(heard_hops or 0, needed_hops)) <= most:
            return cls(first, most, UNANSWERED)
        limit = "`waypost limit` allows" if most == cap else "the radio's hop limit is"
        return cls(first, most, f"their radio is {distance} hops away, and {limit} {most}")
