"""Companion apps' own content types: bytes that travel as mail does, but stay out of the inbox."""

import base64
import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ...mesh import MAX_TTL_S, Content, facts
from ...providers.contract.actions import Arguments, Binding
from ...providers.contract.errors import Refusal
from ..kernel.authority import DAY_S, Resource
from ..kernel.record import Event, View
from ..kernel.words.ids import new_id
from .channel import Channel, Envelope
from .outbox import PROVIDER

# It is kept short, since it goes on the air with every bundle.
_TYPE = re.compile(r"[a-z0-9][a-z0-9._/+-]{0,31}")


def tidy_type(typed: str) -> str:
    if not _TYPE.fullmatch(name := typed.strip().lower()):
        raise Refusal("invalid_type", "a content type is 1 to 32 of a-z, 0-9 and . _ / + -")
    return name


def _base64(text: str) -> str:
    try:
        base64.b64decode(text, validate=True)
    except ValueError:
        raise ValueError("should be base64") from None
    return text


class Data(Arguments):
    to: str
    type: str
    data: Annotated[str, AfterValidator(_base64)]
    ttl_s: float = Field(default=DAY_S, gt=0, le=MAX_TTL_S)


APP_DATA = View(
    "app_data",
    "seq INTEGER PRIMARY KEY, id TEXT, type TEXT, at REAL",
    indexes=["(type, seq)"],
    stream="id",
)
APP_DATA.run_on("data.received", "INSERT INTO app_data VALUES (:seq, :stream, :type, :at)")


class AppData(Channel[Data, tuple[str, bytes]]):
    """A message is an app's content type and its bytes."""

    name = "data.send"
    summary = "Send a companion app's own bytes to a contact"
    provider = PROVIDER
    arguments = Data
    in_person = True  # Nobody can review opaque bytes for what a model put in them.
    content = Content.APP

    def envelope(self, args: Data) -> Envelope:
        body = args.type.encode() + b"\0" + base64.b64decode(args.data)
        return Envelope(self._book.resolve(args.to).keys, body, args.ttl_s)

    def decode(self, fact: facts.Received) -> tuple[str, bytes]:
        name, is_typed, payload = fact.data.partition(b"\0")
        if not (is_typed and _TYPE.fullmatch(content_type := name.decode())):
            raise ValueError("it has no content type")
        return content_type, payload

    def bind(self, args: Data) -> Binding[Data]:
        to = self._book.resolve(args.to)
        args = args.model_copy(update={"to": to.label, "type": tidy_type(args.type)})
        self.envelope(args).check_size()
        return Binding(args, to.keys, fields=[args.type])

    def describe(self, args: Data) -> str:
        return f"Send {args.to} {len(base64.b64decode(args.data))} bytes of {args.type}"

    def estimate(self, args: Data) -> Mapping[str, float]:
        return {Resource.NETWORK: self.envelope(args).network_bytes}

    def keep(self, message: tuple[str, bytes], fact: facts.Received, event: Event) -> None:
        """Whether or not its app is running, since the receipt promises that it is kept."""
        content_type, payload = message
        data = {"type": content_type, "sender": fact.sender, "written_at": fact.written_at}
        blobs = {"data": payload}
        self._core.record.append(
            new_id(), "data.received", event.principal, data, causes=[event.seq], blobs=blobs
        )

    def since(self, content_type: str, after: int, limit: int) -> list[Event]:
        query = """SELECT events.* FROM app_data CROSS JOIN events USING (seq)
            WHERE type = ? AND seq > ? ORDER BY seq LIMIT ?"""
        return [*map(Event.from_row, self._core.record.rows(query, content_type, after, limit))]

    def show(self, event: Event) -> dict[str, Any]:
        return {
            "id": event.stream,
            "seq": event.seq,
            "from": self._book.contacts.label(event.data["sender"]),
            "type": event.data["type"],
            "data": base64.b64encode(self._core.record.blob(event.blobs["data"])).decode(),
            "written_at": event.data["written_at"],
            "received_at": event.wall,
        }
