"""A stream under a passphrase: libsodium's Argon2id, and its secretstream in even chunks."""

import io
import os
import unicodedata
from typing import Any, BinaryIO

from nacl import bindings
from nacl.exceptions import CryptoError
from nacl.pwhash import argon2id

from ....providers.contract.errors import Refusal

MAGIC = b"waypost-sealed-1\n"

# A Pi Zero that runs a node can spare this much memory.
_PASSES, _MEMORY_BYTES = 4, 64 << 20
_CHUNK_BYTES = 64 << 10
_HEADER_BYTES = bindings.crypto_secretstream_xchacha20poly1305_HEADERBYTES
_TAG_BYTES = bindings.crypto_secretstream_xchacha20poly1305_ABYTES
_MORE = bindings.crypto_secretstream_xchacha20poly1305_TAG_MESSAGE
_FINAL = bindings.crypto_secretstream_xchacha20poly1305_TAG_FINAL


class Sealing(io.RawIOBase):
    """Closing it writes the last chunk, and leaves the file open."""

    def __init__(self, file: BinaryIO, passphrase: str) -> None:
        self._file = file
        self._pending = bytearray()
        self._state = bindings.crypto_secretstream_xchacha20poly1305_state()
        salt = os.urandom(argon2id.SALTBYTES)
        header = bindings.crypto_secretstream_xchacha20poly1305_init_push(
            self._state, _key(passphrase, salt)
        )
        file.write(MAGIC + salt + header)

    def write(self, data: Any) -> int:
        self._pending += data
        while len(self._pending) >= _CHUNK_BYTES:
            self._push(_MORE)
        return len(data)

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._push(_FINAL)

    def _push(self, tag: int) -> None:
        chunk = bytes(self._pending[:_CHUNK_BYTES])
        del self._pending[:_CHUNK_BYTES]
        self._file.write(
            bindings.crypto_secretstream_xchacha20poly1305_push(self._state, chunk, tag=tag)
        )


class Unsealing(io.RawIOBase):
    """Raises `ValueError` where the file was altered or cut short."""

    def __init__(self, file: BinaryIO, passphrase: str) -> None:
        self._file = file
        self._state = bindings.crypto_secretstream_xchacha20poly1305_state()
        self._has_ended = False
        _, salt, header = map(file.read, (len(MAGIC), argon2id.SALTBYTES, _HEADER_BYTES))
        try:
            bindings.crypto_secretstream_xchacha20poly1305_init_pull(
                self._state, header, _key(passphrase, salt)
            )
            self._chunk = self._pull()
        except (CryptoError, ValueError):
            raise Refusal(
                "wrong_passphrase", "the passphrase is wrong, or the file is damaged; try again"
            ) from None

    def readinto(self, buffer: Any) -> int:
        while not (count := self._chunk.readinto(buffer)) and not self._has_ended:
            self._chunk = self._pull()
        return count

    def _pull(self) -> io.BytesIO:
        sealed = self._file.read(_CHUNK_BYTES + _TAG_BYTES)
        try:
            chunk, tag = bindings.crypto_secretstream_xchacha20poly1305_pull(self._state, sealed)
        except CryptoError:
            raise ValueError("its seal does not fit") from None
        self._has_ended = tag == _FINAL
        return io.BytesIO(chunk)


def _key(passphrase: str, salt: bytes) -> bytes:
    """Another keyboard may compose the same letter in another way."""
    typed = unicodedata.normalize("NFC", passphrase).encode()
    size = bindings.crypto_secretstream_xchacha20poly1305_KEYBYTES
    return argon2id.kdf(size, typed, salt, opslimit=_PASSES, memlimit=_MEMORY_BYTES)
