"""The actions by which apps reach other nodes, and strangers reach apps."""

from collections.abc import Mapping

from pydantic import Field

from ...mesh import MAX_BODY_BYTES, MAX_TTL_S, Content
from ...providers.contract.actions import Arguments, Binding, LocalAction, Outcome, Permit, State
from ...providers.contract.errors import Refusal
from ..kernel.authority import Resource
from ..mail.address_book import AddressBook
from ..mail.outbox import PROVIDER
from ..mail.post import ENVELOPE_BYTES, SEALED, Post
from ..sensors.definition import sensor_key


class Parcel(Arguments):
    app: str
    to: str
    keys: tuple[str, ...]
    body: str = Field(pattern="^([0-9a-f]{2})+$")
    """In hex."""
    changes: int = Field(default=0, ge=0)


class _Send(LocalAction[Parcel]):
    arguments = Parcel

    def __init__(self, book: AddressBook, post: Post) -> None:
        self._book = book
        self._post = post

    def bind(self, args: Parcel) -> Binding[Parcel]:
        if (excess := len(args.body) // 2 - MAX_BODY_BYTES) > 0:
            raise Refusal("too_long", f"it is {excess} bytes too large for radio; shorten it")
        return Binding(args, self._book.addressee(args.to, args.keys).keys)

    def estimate(self, args: Parcel) -> Mapping[str, float]:
        size = len(args.keys) * (len(args.body) // 2 + ENVELOPE_BYTES)
        return {Resource.NETWORK: size, Resource.CHANGES: args.changes}

    def abort(self, permit: Permit) -> None:
        self._post.cancel(permit.step_id)

    def perform(self, permit: Permit, args: Parcel) -> Outcome:
        to = self._book.addressee(args.to, args.keys)
        self._post.send(to.parcel(permit, Content.RECORD, bytes.fromhex(args.body), MAX_TTL_S))
        return SEALED


class SendPackage(_Send):
    name = "app.offer"
    summary = "Offer an app to a contact"
    provider = PROVIDER
    in_person = True

    def describe(self, args: Parcel) -> str:
        return f"Offer {args.to} the app {args.app} ({len(args.body) // 2} bytes)"


class SendEdits(_Send):
    name = "app.sync"
    summary = "Send changes to an app's shared records"
    provider = "apps"

    def describe(self, args: Parcel) -> str:
        return f"Send {args.to} {args.changes} changed records of {args.app}"


class Use(Arguments):
    app: str


class UseApp(LocalAction[Use]):
    """Only its grant and quota matter: the form then runs under the app's own."""

    name = "app.use"
    summary = "Fill in an app's guest forms without being enrolled"
    provider = "apps"
    in_person = True
    arguments = Use

    def bind(self, args: Use) -> Binding[Use]:
        return Binding(args, fields=[sensor_key(args.app)])

    def describe(self, args: Use) -> str:
        return f"Fill in a form of {args.app}"

    def perform(self, permit: Permit, args: Use) -> Outcome:
        return Outcome(State.COMMITTED, "the form was handed to the app")
