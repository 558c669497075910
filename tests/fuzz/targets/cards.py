"""Contacts' cards and teams' codes, as pasted, and from behind their signature or checksum."""

import base64
import zlib
from contextlib import suppress

from tests.fuzz.trees import reshaped_cbor
from waypost.daemon.people.team.code import Code
from waypost.daemon.people.team.roster import Member, Roster
from waypost.mesh.identity import SIGNATURE_BYTES, Card, CardError, Identity
from waypost.providers.contract.errors import Refusal

PASTED, SIGNED, CHECKED = b"p", b"s", b"c"
ANA, BEN = Identity(bytes(32)), Identity(b"b" * 32)


def seeds():
    cards = [ANA.card("Zoë 👩‍🚒", 7), BEN.card("Ben")]
    members = {card.key: Member(card, n) for n, card in enumerate(cards, 1)}
    roster = Roster(b"team", 2, "Ridge", members, {"crew": (BEN.key,)}, {"region": "EU_868"})
    code = str(Code(roster, bytes(32), 3600, 1_800_000_000, "#CgMSAQE"))
    letters = code.partition(":")[2]
    return [
        *(PASTED + text.encode() for text in (str(cards[0]), f" “{cards[1]}”\n".upper(), code)),
        *(SIGNED + bytes(card)[:-SIGNATURE_BYTES] for card in cards),
        CHECKED + base64.b32decode(letters + "=" * (-len(letters) % 8), casefold=True)[:-4],
    ]


def reshape(data, random):
    return CHECKED + reshaped_cbor(data[1:], random)


def check(data):
    layer, body = data[:1], data[1:]
    if layer == SIGNED:
        text = "waypost:" + _letters(body + ANA.sign(b"waypost card", body))
    elif layer == CHECKED:
        text = "waypost-team:" + _letters(body + zlib.crc32(body).to_bytes(4))
    else:
        text = body.decode(errors="surrogateescape")
    for kind, refusal in (Card, CardError), (Code, Refusal):
        parsed = None
        with suppress(refusal):
            parsed = kind.parse(text)
        if parsed:
            assert str(kind.parse(str(parsed))) == str(parsed)
            assert abs(getattr(parsed, "expires", 0) or 0) < 1e308, "no clock can compare it"


def _letters(data):
    return base64.b32encode(data).decode().rstrip("=")
