"""Sealing a bundle, opening it, and vouching for a hand-over."""

from dataclasses import dataclass
from hashlib import blake2b
from hmac import compare_digest
from typing import NamedTuple, Self

from nacl.bindings import (
    crypto_aead_chacha20poly1305_ietf_decrypt,
    crypto_aead_chacha20poly1305_ietf_encrypt,
)
from nacl.exceptions import CryptoError

from ..identity import Identity
from .bundle import HEADER_BYTES, SECRET_BYTES, Bundle, Header, lock_of

# A forger gets one guess for each frame on the air, and a right one wins a single false custody.
MAC_BYTES = 8


class Opened(NamedTuple):
    plaintext: bytes
    proof: bytes


@dataclass(frozen=True, slots=True, repr=False)
class Keys:
    """The keys for what one node sends to another."""

    sender: bytes
    seal_key: bytes
    proof_key: bytes
    custody_key: bytes

    @classmethod
    def derive(cls, secret: bytes, sender: str, receiver: str) -> Self:
        ends = bytes.fromhex(sender + receiver)
        seal, proof, custody = (
            blake2b(ends, key=secret, digest_size=32, person=purpose).digest()
            for purpose in (b"wp1 seal", b"wp1 proof", b"wp1 custody")
        )
        return cls(bytes.fromhex(sender), seal, proof, custody)

    def seal(self, header: Header, plaintext: bytes) -> Bundle:
        shown_key = self.sender if header.introduction else b""
        clear = bytes(header) + shown_key
        lock = lock_of(self._proof(clear, plaintext))
        sealed = crypto_aead_chacha20poly1305_ietf_encrypt(plaintext, clear, lock, self.seal_key)
        return Bundle.parse(bytes(header) + lock + shown_key + sealed)

    def open(self, bundle: Bundle) -> Opened | None:
        """None unless these keys sealed it and its lock is the true one."""
        shown_key = bundle.introduced_key
        clear = bytes(bundle.header) + shown_key
        sealed = bundle.data[HEADER_BYTES + len(shown_key) :]
        try:
            plaintext = crypto_aead_chacha20poly1305_ietf_decrypt(
                sealed, clear, bundle.lock, self.seal_key
            )
        except CryptoError:
            return None
        proof = self._proof(clear, plaintext)
        return Opened(plaintext, proof) if compare_digest(lock_of(proof), bundle.lock) else None

    def mac(self, statement: bytes) -> bytes:
        return blake2b(statement, key=self.custody_key, digest_size=MAC_BYTES).digest()

    def vouches(self, statement: bytes, mac: bytes) -> bool:
        return compare_digest(self.mac(statement), mac)

    def _proof(self, clear: bytes, plaintext: bytes) -> bytes:
        return blake2b(clear + plaintext, key=self.proof_key, digest_size=SECRET_BYTES).digest()


class Pair(NamedTuple):
    """Both directions between this node and one other."""

    outward: Keys
    inward: Keys

    @classmethod
    def between(cls, identity: Identity, key: str) -> Self:
        secret = identity.shared_secret(key)
        return cls(Keys.derive(secret, identity.key, key), Keys.derive(secret, key, identity.key))
