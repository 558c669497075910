"""A bundle: one message for one recipient, sealed once and never changed on its way."""

import struct
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import Self

from ..identity import KEY_BYTES
from ..values import MAX_BODY_BYTES, Policy

SECRET_BYTES = 12
DIGEST_BYTES = 16
AEAD_TAG_BYTES = 16
TAG_BYTES = 3
"""How much of a lock names its bundle in a list. A false match costs one needless frame."""
REF_BYTES = 4
"""How much of a digest names its bundle during one exchange."""
MAX_BUNDLE_BYTES = MAX_BODY_BYTES + 160

_ADDRESSING = struct.Struct(">HHB")
HEADER_BYTES = _ADDRESSING.size + SECRET_BYTES
_POLICIES = tuple(Policy)
_POLICY_BITS, _URGENT, _INTRODUCTION, _EPOCH_SHIFT = 0b11, 0b100, 0b1000, 4


class Malformed(ValueError):
    """A peer's bytes break the wire format. They are counted and dropped."""


def cancel_secret(proof: bytes) -> bytes:
    return blake2b(proof, digest_size=SECRET_BYTES, person=b"wp1 cancel").digest()


def lock_of(secret: bytes, cancelled: bool = False) -> bytes:
    """The lock that a proof, or a cancel secret, opens."""
    inner = secret if cancelled else cancel_secret(secret)
    return blake2b(inner, digest_size=SECRET_BYTES, person=b"wp1 lock").digest()


def digest_of(data: bytes) -> bytes:
    return blake2b(data, digest_size=DIGEST_BYTES, person=b"wp1 bundle").digest()


@dataclass(frozen=True, slots=True)
class Header:
    to: int
    origin: int
    policy: Policy
    urgent: bool = False
    introduction: bool = False
    """The origin's public key follows the header, so that a stranger can open the bundle."""
    epoch: int = 0
    """Reserved for forward secrecy. Relays carry any epoch; only 0 can be opened."""

    def __bytes__(self) -> bytes:
        flags = _POLICIES.index(self.policy) | self.epoch << _EPOCH_SHIFT
        flags |= _URGENT * self.urgent | _INTRODUCTION * self.introduction
        return _ADDRESSING.pack(self.to, self.origin, flags)

    @staticmethod
    def parse(data: bytes) -> "Header":
        return _header(data[: _ADDRESSING.size])


@lru_cache(maxsize=1024)
def _header(addressing: bytes) -> Header:
    """Bundles between the same two people share one, which counts when thousands are loaded."""
    to, origin, flags = _ADDRESSING.unpack(addressing)
    urgent, introduction = bool(flags & _URGENT), bool(flags & _INTRODUCTION)
    policy = _POLICIES[flags & _POLICY_BITS]
    return Header(to, origin, policy, urgent, introduction, flags >> _EPOCH_SHIFT)


@dataclass(frozen=True, slots=True)
class Label:
    """All that can be said of a bundle without its contents. It announces one that is too long."""

    header: Header
    lock: bytes
    digest: bytes
    size_bytes: int

    @property
    def tag(self) -> bytes:
        return self.lock[:TAG_BYTES]

    @property
    def ref(self) -> bytes:
        return self.digest[:REF_BYTES]


@dataclass(frozen=True, slots=True)
class Bundle(Label):
    data: bytes
    """All of it: header, lock and sealed contents."""

    @classmethod
    def parse(cls, data: bytes) -> Self:
        if not HEADER_BYTES + AEAD_TAG_BYTES < len(data) <= MAX_BUNDLE_BYTES:
            raise Malformed("bundle size")
        header = Header.parse(data)
        if header.introduction and len(data) <= HEADER_BYTES + KEY_BYTES + AEAD_TAG_BYTES:
            raise Malformed("introduction size")
        return cls(header, data[_ADDRESSING.size : HEADER_BYTES], digest_of(data), len(data), data)

    @property
    def label(self) -> Label:
        return Label(self.header, self.lock, self.digest, self.size_bytes)

    @property
    def introduced_key(self) -> bytes:
        return self.data[HEADER_BYTES : HEADER_BYTES + KEY_BYTES * self.header.introduction]
