"""A node is its key. A card is how one person hands that key to another."""

import base64
import struct
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

from nacl.bindings import crypto_core_ed25519_is_valid_point, crypto_scalarmult
from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey, VerifyKey

SEED_BYTES = 32
KEY_BYTES = 32
SIGNATURE_BYTES = 64
MAX_NAME_BYTES = 64

_CARD_PREFIX = "waypost:"
_CARD_VERSION = 1
_CARD_HEAD = struct.Struct(">B32sI")  # version, public key, radio number or 0
_SIGNED_AS = b"waypost card"
_ASK_AGAIN = "copy the whole line again from `waypost contact card`"
_ALTERED = f"the card is damaged or was altered; {_ASK_AGAIN}"


class CardError(ValueError):
    """A card cannot be made or read. The text names the cause and the mend."""


def address_of(key: str) -> int:
    """The two bytes that stand for a key on the air. Two keys may share them."""
    return int.from_bytes(
        blake2b(bytes.fromhex(key), digest_size=16, person=b"wp1 address").digest()[:2]
    )


def is_key(public: bytes) -> bool:
    return len(public) == KEY_BYTES and crypto_core_ed25519_is_valid_point(public)


def is_signed(key: str, purpose: bytes, data: bytes, signature: bytes) -> bool:
    try:
        VerifyKey(bytes.fromhex(key)).verify(purpose + data, signature)
    except (BadSignatureError, ValueError):
        return False
    return True


def comparison_code(key: str, other_key: str) -> str:
    """Digits for two people to read aloud. They match only if each has the other's true key.

    Each half depends on one key alone, so a forger must match a given half, not find any collision.
    """
    digests = (
        blake2b(bytes.fromhex(each), digest_size=16, person=b"wp1 compare").digest()
        for each in sorted((key, other_key))
    )
    digits = "".join(f"{int.from_bytes(digest) % 10**12:012}" for digest in digests)
    return " ".join(digits[start : start + 4] for start in range(0, len(digits), 4))


@dataclass(frozen=True, slots=True)
class Card:
    """A name and a public key, signed by that key. `str(card)` is its one-line form."""

    name: str
    key: str
    """The Ed25519 public key in hex: the node's lasting id, from which its X25519 key follows."""
    radio: int | None
    """The number of the node's radio when the card was made. Only a hint."""
    signature: bytes

    def __str__(self) -> str:
        return _CARD_PREFIX + base64.b32encode(bytes(self)).decode().rstrip("=").lower()

    def __bytes__(self) -> bytes:
        return _card_body(self.name, self.key, self.radio) + self.signature

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read the one-line form, whatever its letter case, line wraps or enclosing quotes."""
        squeezed = "".join(text.split()).strip("\ufeff\"'`<>“”‘’.").lower()
        if not squeezed.startswith(_CARD_PREFIX):
            raise CardError(f"that is not a card, which starts with '{_CARD_PREFIX}'; {_ASK_AGAIN}")
        letters = squeezed.removeprefix(_CARD_PREFIX)
        try:
            data = base64.b32decode(letters + "=" * (-len(letters) % 8), casefold=True)
        except ValueError:
            raise CardError(f"the card has wrong or missing characters; {_ASK_AGAIN}") from None
        return cls.from_bytes(data)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        body, signature = data[:-SIGNATURE_BYTES], data[-SIGNATURE_BYTES:]
        if len(body) <= _CARD_HEAD.size:
            raise CardError(f"the card is cut short; {_ASK_AGAIN}")
        version, public, radio = _CARD_HEAD.unpack_from(body)
        if version != _CARD_VERSION:
            raise CardError(
                f"the card is damaged or from a newer Waypost; upgrade, or {_ASK_AGAIN}"
            )
        if not is_signed(public.hex(), _SIGNED_AS, body, signature):
            raise CardError(_ALTERED)
        try:
            name = body[_CARD_HEAD.size :].decode()
        except UnicodeDecodeError:
            raise CardError(_ALTERED) from None
        if not is_key(public):
            raise CardError("the card's key is unusable; its owner must run `waypost init` anew")
        _check_name(name)
        return cls(name, public.hex(), radio or None, signature)


class Identity:
    """A node's secret key, which signs and agrees on shared secrets."""

    def __init__(self, seed: bytes) -> None:
        self._signing = SigningKey(seed)
        self._exchange = bytes(self._signing.to_curve25519_private_key())
        self.key = bytes(self._signing.verify_key).hex()
        self.address = address_of(self.key)

    def card(self, name: str, radio: int | None = None) -> Card:
        _check_name(name)
        signature = self.sign(_SIGNED_AS, _card_body(name, self.key, radio))
        return Card(name, self.key, radio or None, signature)

    def sign(self, purpose: bytes, data: bytes) -> bytes:
        """No `purpose` may begin another, or one kind of signature could pass for the other."""
        return self._signing.sign(purpose + data).signature

    def shared_secret(self, key: str) -> bytes:
        """X25519 with another node. Never a key itself: each use derives its own from it."""
        theirs = VerifyKey(bytes.fromhex(key)).to_curve25519_public_key()
        return crypto_scalarmult(self._exchange, bytes(theirs))


def _card_body(name: str, key: str, radio: int | None) -> bytes:
    return _CARD_HEAD.pack(_CARD_VERSION, bytes.fromhex(key), radio or 0) + name.encode()


def _check_name(name: str) -> None:
    # Joiners are not "printable", yet emoji and several scripts need them.
    visible = name.replace("\u200c", "").replace("\u200d", "")
    if not visible.strip() or not visible.isprintable():
        raise CardError("a card's name must be one line of visible characters; choose another")
    if len(name.encode()) > MAX_NAME_BYTES:
        raise CardError(f"a card's name may take {MAX_NAME_BYTES} bytes; choose a shorter one")
