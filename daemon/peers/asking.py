"""The actions that send a request to a contact's node."""

from abc import abstractmethod
from typing import TypeVar

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from ...mesh import MAX_TTL_S
from ...providers.contract.actions import Arguments, Binding, LocalAction, Outcome, Permit
from ...providers.contract.errors import Refusal
from ...providers.contract.models import CONTACT, ENTITY
from ..kernel.authority import DAY_S, Resource
from ..kernel.authority.reserved import ADMIN, ASK_AGENT, SEND_ADMIN
from ..kernel.words.texts import check_text
from ..mail.contacts import Contacts
from ..mail.outbox import PROVIDER
from . import wire
from .asked import FRESH_S, Asked

_ANY_REF = bytes(wire.REF_BYTES)


class Addressed(Arguments):
    to: str = Field(description="whose node", json_schema_extra={ENTITY: CONTACT})
    ttl_s: SkipJsonSchema[float] = Field(default=DAY_S, gt=0, le=MAX_TTL_S)


class Question(Addressed):
    text: str = Field(description="what to ask its agent")


class RemoteCall(Addressed):
    action: str = Field(description="which action", pattern=r"^\S+$")
    args: dict[str, str] = Field(default_factory=dict)


class AdminCall(RemoteCall):
    ttl_s: SkipJsonSchema[float] = Field(default=FRESH_S, gt=0, le=FRESH_S)


A = TypeVar("A", bound=Addressed)


class _Requesting(LocalAction[A]):
    provider = PROVIDER

    def __init__(self, asked: Asked, contacts: Contacts) -> None:
        self._asked = asked
        self._contacts = contacts

    @abstractmethod
    def request(self, args: A) -> wire.Request: ...

    def bind(self, args: A) -> Binding[A]:
        key, request = self._contacts.resolve(args.to).key, self.request(args)
        if request.action.startswith(ADMIN) != (self.name == SEND_ADMIN):
            raise Refusal(
                "invalid_arguments",
                f"{self.name} cannot send {request.action}; see `waypost peer --help`",
            )
        try:
            wire.encode(_ANY_REF, request)
        except ValueError as error:
            raise Refusal("too_long", f"{error}; shorten the request") from None
        return Binding(args.model_copy(update={"to": self._contacts.label(key)}), [key])

    def estimate(self, args: A) -> dict[str, float]:
        return {Resource.NETWORK: len(wire.encode(_ANY_REF, self.request(args)))}

    def abort(self, permit: Permit) -> None:
        self._asked.channel.abort(permit)

    def perform(self, permit: Permit, args: A) -> Outcome:
        key = self._contacts.resolve(args.to).key
        return self._asked.send(permit, key, self.request(args), args.ttl_s)


class AskPeer(_Requesting[Question]):
    name = "peer.ask"
    summary = "Put a request to the agent on a contact's node"
    arguments = Question

    def request(self, args: Question) -> wire.Request:
        check_text(args.text, wire.MAX_VALUE_BYTES)
        return wire.Request(ASK_AGENT, {"text": args.text})

    def describe(self, args: Question) -> str:
        return f'Ask the agent of {args.to}: "{args.text}"'


class CallPeer(_Requesting[RemoteCall]):
    name = "peer.call"
    summary = "Call an action that a contact's node has granted to this one"
    arguments = RemoteCall

    def request(self, args: RemoteCall) -> wire.Request:
        return wire.Request(args.action.lower(), args.args)

    def describe(self, args: RemoteCall) -> str:
        words = (f"{name}={value!r}" for name, value in args.args.items())
        return " ".join([f"Call on {args.to}: {args.action}", *words])


class AdministerPeer(CallPeer):
    name = SEND_ADMIN
    summary = "Look after another node of yours, under its challenge"
    arguments = AdminCall
