"""Companion apps' own content types: bytes that travel as mail does, but stay out of the inbox."""

import base64
import re
import sqlite3
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ...mesh import MAX_BODY_BYTES, MAX_TTL_S, Content, facts
from ...providers.contract.actions import Arguments, Binding, LocalAction, Outcome, Permit
from ...providers.contract.errors import Refusal
from ..kernel.authority import DAY_S, Resource
from ..kernel.record import Event, Record, View
from ..kernel.words.ids import new_id
from .address_book import AddressBook
from .outbox import PROVIDER
from .post import ENVELOPE_BYTES, SEALED, Post

# Each letter of it goes on the air with every bundle.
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

    @property
    def body(self) -> bytes:
        return self.type.encode() + b"\0" + base64.b64decode(self.data)


class SendData(LocalAction[Data]):
    name = "data.send"
    summary = "Send a companion app's own bytes to a contact"
    provider = PROVIDER
    arguments = Data
    in_person = True  # Nobody can review opaque bytes for what a model put in them.

    def __init__(self, book: AddressBook, post: Post) -> None:
        self._book = book
        self._post = post

    def bind(self, args: Data) -> Binding[Data]:
        addressee = self._book.resolve(args.to)
        args = args.model_copy(update={"to": addressee.label, "type": tidy_type(args.type)})
        if (excess := len(args.body) - MAX_BODY_BYTES) > 0:
            raise Refusal("too_long", f"the data has {excess} bytes too many; split it")
        return Binding(args, addressee.keys, fields=[args.type])

    def describe(self, args: Data) -> str:
        return f"Send {args.to} {len(base64.b64decode(args.data))} bytes of {args.type}"

    def estimate(self, args: Data) -> Mapping[str, float]:
        copies = len(self._book.resolve(args.to).keys)
        return {Resource.NETWORK: copies * (len(args.body) + ENVELOPE_BYTES)}

    def abort(self, permit: Permit) -> None:
        self._post.cancel(permit.step_id)

    def perform(self, permit: Permit, args: Data) -> Outcome:
        to = self._book.resolve(args.to)
        self._post.send(to.parcel(permit, Content.APP, args.body, args.ttl_s))
        return SEALED


APP_DATA = View(
    "app_data",
    "seq INTEGER PRIMARY KEY, id TEXT, type TEXT, at REAL",
    indexes=["(type, seq)"],
    stream="id",
)


@APP_DATA.on("data.received")
def _add_data(sql: sqlite3.Connection, event: Event) -> None:
    row = event.seq, event.stream, event.data["type"], event.at
    sql.execute("INSERT INTO app_data VALUES (?, ?, ?, ?)", row)


class AppData:
    """Keeps what arrives, whether or not its app is running, since a receipt has promised that."""

    def __init__(self, record: Record, book: AddressBook, post: Post) -> None:
        self._record = record
        self._book = book
        post.receive(Content.APP, self._take)

    def since(self, content_type: str, after: int, limit: int) -> list[Event]:
        rows = self._record.rows(
            "SELECT events.* FROM app_data CROSS JOIN events USING (seq)"
            " WHERE type = ? AND seq > ? ORDER BY seq LIMIT ?",
            *(content_type, after, limit),
        )
        return [*map(Event.from_row, rows)]

    def show(self, event: Event) -> dict[str, Any]:
        return {
            "id": event.stream,
            "seq": event.seq,
            "from": self._book.contacts.label(event.data["sender"]),
            "type": event.data["type"],
            "data": base64.b64encode(self._record.blob(event.blobs["data"])).decode(),
            "written_at": event.data["written_at"],
            "received_at": event.wall,
        }

    def _take(self, fact: facts.Received, event: Event) -> None:
        name, is_typed, payload = fact.data.partition(b"\0")
        if is_typed and _TYPE.fullmatch(content_type := name.decode("latin-1")):
            data = {"type": content_type, "sender": fact.sender, "written_at": fact.written_at}
            self._record.append(
                *(new_id(), "data.received", event.principal, data),
                causes=[event.seq],
                blobs={"data": payload},
            )
