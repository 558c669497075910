"""Ed25519 signatures over a bundle, by a trusted key or one that a trusted key vouches for."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey
from pydantic import Base64Bytes, BaseModel, Field

from ....providers.contract.errors import Refusal
from .archive import read_model, write_json
from .bundle import Bundle
from .package import SIGNATURE

_MAX_CHAIN = 8


class _Link(BaseModel, defer_build=True):
    key: Base64Bytes = Field(alias="publicKey")
    signature: Base64Bytes


class _Signature(BaseModel, defer_build=True):
    alg: Literal["ed25519"]
    key_id: str = Field(alias="keyId", pattern="^[0-9a-f]{16}$")
    signature: Base64Bytes
    chain: Annotated[list[_Link], Field(max_length=_MAX_CHAIN)] = []


@dataclass(frozen=True, slots=True)
class Signer:
    key_id: str
    trusted: bool
    """If not, the signature could not be checked, and shows nothing."""


def key_id(public_key: bytes) -> str:
    return hashlib.sha256(public_key).hexdigest()[:16]


def sign(bundle: Bundle, key: SigningKey) -> bytes:
    """The content of `signature.sig`."""
    signature = base64.b64encode(key.sign(bundle.signed_bytes()).signature).decode()
    signer = key_id(bytes(key.verify_key))
    return write_json({"alg": "ed25519", "keyId": signer, "signature": signature})


def signer_of(bundle: Bundle, trusted: Mapping[str, bytes]) -> Signer | None:
    """None if it is unsigned. A signature that is known to be wrong is refused."""
    if SIGNATURE not in bundle.root.files:
        return None
    claim = read_model(bundle.root.files, SIGNATURE, _Signature)
    keys = dict(trusted)
    for _ in claim.chain:  # The links may come in any order.
        for link in claim.chain:
            if any(_verifies(parent, link.key, link.signature) for parent in keys.values()):
                keys[key_id(link.key)] = link.key
    if claim.key_id not in keys:
        return Signer(claim.key_id, trusted=False)
    if not _verifies(keys[claim.key_id], bundle.signed_bytes(), claim.signature):
        raise Refusal(
            "invalid_signature",
            f"{bundle.root.identity} was changed after {claim.key_id} signed it; fetch it again",
        )
    return Signer(claim.key_id, trusted=True)


def _verifies(key: bytes, message: bytes, signature: bytes) -> bool:
    try:
        VerifyKey(key).verify(message, signature)
    except CryptoError:
        return False
    return True
