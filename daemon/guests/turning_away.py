"""While the disk takes no writes, a guest is heard only if they may be calling for help."""

from ...providers.contract.texts import StockRadio, TextHeard, TextKind
from .plea_words import Plea, weigh
from .radios import principal_of
from .service import Guests
from .texts import Texts

_NOT_KEPT = "That was NOT kept or passed on: this hub's disk has failed. It still takes sos."
_NOT_SENT = "But this hub's disk has failed: NOTHING goes on to the team until it is mended."


def is_plea(heard: TextHeard) -> bool:
    is_direct = heard.channel is None
    return is_direct and (heard.kind is TextKind.ALERT or weigh(heard.text) is not Plea.NONE)


def hear_without_disk(link: str, heard: TextHeard, guests: Guests, texts: Texts) -> None:
    """Their radio shows an ACK, so silence would mislead. Their own airtime pays for the word."""
    if is_heard := is_plea(heard) or heard.channel is not None:
        guests.hear(link, heard)
    principal, is_typed = principal_of(heard.key), heard.kind in (TextKind.TYPED, TextKind.ALERT)
    if heard.channel is None and is_typed and guests.roster.is_enrolled(principal):
        words = _NOT_SENT if is_heard else _NOT_KEPT
        texts.send(StockRadio(heard.number, heard.key), words, principal)
