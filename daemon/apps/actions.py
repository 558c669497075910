"""The actions by which apps reach other nodes, and strangers reach apps."""

from collections.abc import Mapping

from pydantic import Field

from ...mesh import MAX_TTL_S, Content, facts
from ...providers.contract.actions import Arguments, Binding, LocalAction, Outcome, Permit, State
from ..kernel.authority import Resource
from ..mail.channel import Channel, Envelope, Hex
from ..mail.outbox import PROVIDER
from ..sensors.definition import sensor_key
from .wire import Payload


class Packed(Arguments):
    app: str
    to: str
    keys: tuple[str, ...]
    body: Hex
    changes: int = Field(default=0, ge=0)


class _AppChannel(Channel[Packed, Payload]):
    """It decodes only which kind a body is, since the rest depends on what is installed."""

    arguments = Packed
    content = Content.RECORD

    def envelope(self, args: Packed) -> Envelope:
        return Envelope(args.keys, bytes.fromhex(args.body), MAX_TTL_S)

    def decode(self, fact: facts.Received) -> Payload:
        if not fact.data:
            raise ValueError("it is empty")
        return Payload(fact.data[0])

    def bind(self, args: Packed) -> Binding[Packed]:
        self.envelope(args).check_size()
        return Binding(args, self._book.addressee(args.to, args.keys).keys)

    def estimate(self, args: Packed) -> Mapping[str, float]:
        return {Resource.NETWORK: self.envelope(args).network_bytes, Resource.CHANGES: args.changes}


class SendPackage(_AppChannel):
    name = "app.offer"
    summary = "Offer an app to a contact"
    provider = PROVIDER
    in_person = True

    def describe(self, args: Packed) -> str:
        return f"Offer {args.to} the app {args.app} ({len(args.body) // 2} bytes)"


class SendEdits(_AppChannel):
    name = "app.sync"
    summary = "Send changes to an app's shared records"
    provider = "apps"

    def describe(self, args: Packed) -> str:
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
