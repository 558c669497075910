"""The body of a `Content.CALL` bundle. docs/peers.md gives the format."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum

import cbor2

from ...mesh.text import pack, unpack
from ..kernel.words.texts import shortened

VERSION = 1
REF_BYTES = 4
NONCE_BYTES = 8
MAX_PAYLOAD_BYTES = 2048
MAX_ARGUMENTS = 16
MAX_NAME_BYTES = 64
MAX_VALUE_BYTES = 1000
MAX_ANSWER_BYTES = 400
"""Three frames, even if it does not pack at all."""

# These travel as their index, so the list is frozen with the version.
_NAMES = (
    *("agent.ask", "sensor.read", "status.read", "message.send"),
    *("admin.status", "admin.held", "admin.approve", "admin.grants", "admin.revoke"),
    *("text", "sensor", "to", "id", "fingerprint"),
    *("", "denied_capability", "quota", "expired"),
)


class _Kind(IntEnum):
    REQUEST = 0
    ANSWER = 1
    CHALLENGE = 2
    CONFIRMATION = 3


class Status(StrEnum):
    DONE = "done"
    HELD = "held"
    """The only one after which another answer follows."""
    FAILED = "failed"


_STATUSES = Status.DONE, Status.HELD, Status.FAILED  # These too travel as their index.


@dataclass(frozen=True, slots=True)
class Request:
    action: str
    args: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Answer:
    status: Status
    failure: str = ""
    text: str = ""


@dataclass(frozen=True, slots=True)
class Challenge:
    nonce: bytes


@dataclass(frozen=True, slots=True)
class Confirmation:
    nonce: bytes


Message = Request | Answer | Challenge | Confirmation


def encode(ref: bytes, message: Message) -> bytes:
    """`ref` is the asker's name for the exchange. Raises `ValueError` past a limit."""
    body: list[object]
    match message:
        case Request(action, args):
            if len(args) > MAX_ARGUMENTS:
                raise ValueError(f"a request may have {MAX_ARGUMENTS} arguments")
            packed = {_put_name(name): _put_text(value) for name, value in args.items()}
            body = [_Kind.REQUEST, ref, _put_name(action), packed]
        case Answer(status, failure, text):
            words = _put_text(shortened(text, MAX_ANSWER_BYTES))
            body = [_Kind.ANSWER, ref, _STATUSES.index(status), _put_name(failure), words]
        case Challenge(nonce):
            body = [_Kind.CHALLENGE, ref, nonce]
        case Confirmation(nonce):
            body = [_Kind.CONFIRMATION, ref, nonce]
    if len(payload := cbor2.dumps([VERSION, *body])) > MAX_PAYLOAD_BYTES:
        raise ValueError(f"a request may take {MAX_PAYLOAD_BYTES} bytes")
    return payload


def decode(payload: bytes) -> tuple[bytes, Message]:
    """Raises `ValueError` for anything that is not a message of this version."""
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise ValueError("it is too long")
    try:
        items = cbor2.loads(payload, max_depth=2)
    except cbor2.CBORDecodeError as error:
        raise ValueError(str(error)) from None
    match items:
        case [version, kind, bytes(ref), *body] if version == VERSION and len(ref) == REF_BYTES:
            return ref, _take_message([kind, *body])
    raise ValueError("it has no header of this version")


def _take_message(items: list[object]) -> Message:
    match items:
        case [_Kind.REQUEST, action, dict(args)] if len(args) <= MAX_ARGUMENTS:
            values = {_take_name(k): _take_text(v, MAX_VALUE_BYTES) for k, v in args.items()}
            return Request(_take_name(action), values)
        case [_Kind.ANSWER, int(status), failure, text] if 0 <= status < len(_STATUSES):
            words = _take_text(text, MAX_ANSWER_BYTES)
            return Answer(_STATUSES[status], _take_name(failure), words)
        case [_Kind.CHALLENGE, bytes(nonce)] if len(nonce) == NONCE_BYTES:
            return Challenge(nonce)
        case [_Kind.CONFIRMATION, bytes(nonce)] if len(nonce) == NONCE_BYTES:
            return Confirmation(nonce)
    raise ValueError("it is no known kind of message")


def _put_name(name: str) -> int | str:
    if len(name.encode()) > MAX_NAME_BYTES:
        raise ValueError(f"a name may have {MAX_NAME_BYTES} bytes")
    return _NAMES.index(name) if name in _NAMES else name


def _take_name(item: object) -> str:
    if isinstance(item, int) and 0 <= item < len(_NAMES):
        return _NAMES[item]
    if isinstance(item, str) and len(item.encode()) <= MAX_NAME_BYTES:
        return item
    raise ValueError("that is no name")


def _put_text(text: str) -> bytes:
    if len(text.encode()) > MAX_VALUE_BYTES:
        raise ValueError(f"a text may have {MAX_VALUE_BYTES} bytes")
    codec, packed = pack(text)
    return bytes([codec]) + packed


def _take_text(item: object, max_bytes: int) -> str:
    if not (isinstance(item, bytes) and item):
        raise ValueError("that is no packed text")
    return unpack(item[0], item[1:], max_bytes)
