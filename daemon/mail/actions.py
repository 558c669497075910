"""Sending and cancelling mail."""

from collections.abc import Mapping
from typing import cast

from pydantic import ConfigDict, Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from ...mesh import MAX_BODY_BYTES, MAX_TTL_S, Outgoing, Policy
from ...providers.contract.actions import (
    Arguments,
    Binding,
    Effect,
    LocalAction,
    Outcome,
    Permit,
    State,
)
from ...providers.contract.errors import Refusal
from ...providers.contract.models import CONTACT, ENTITY
from ..kernel.authority import DAY_S, Resource
from ..kernel.config import TypedPolicy
from ..kernel.executor import Step, Steps
from ..kernel.words.durations import format_duration
from ..kernel.words.texts import check_text
from .address_book import AddressBook, Addressee, policy_width
from .contacts import GUEST
from .examples import CANCELLING, SENDING
from .outbox import PROVIDER, Outbox
from .post import ENVELOPE_BYTES, SEALED, Post

_MAX_SEARCHED = 1000


class Message(Arguments):
    to: str = Field(description="who gets it", json_schema_extra={ENTITY: CONTACT})
    text: str = Field(description="what to tell them")
    ttl_s: SkipJsonSchema[float] = Field(default=DAY_S, gt=0)
    policy: SkipJsonSchema[TypedPolicy | None] = None


class _Addressed(Message):
    """A bound message. It keeps whom its name was found to mean, which is what the gate judges."""

    addressee: InstanceOf[Addressee] = Field(exclude=True)


def _addressee(bound: Message) -> Addressee:
    return cast(_Addressed, bound).addressee


class SendMessage(LocalAction[Message]):
    name = "message.send"
    summary = "Send a message to a contact"
    provider = PROVIDER
    arguments = Message
    examples = SENDING

    def __init__(self, book: AddressBook, post: Post, outbox: Outbox) -> None:
        self._book = book
        self._post = post
        self._outbox = outbox

    def bind(self, args: Message) -> Binding[Message]:
        addressee = self._book.reach(args.to)
        check_text(
            args.text, self._outbox.unsealed.max_text_bytes if addressee.guests else MAX_BODY_BYTES
        )
        if args.ttl_s > MAX_TTL_S:
            raise Refusal("too_long", f"mail may wait at most {format_duration(MAX_TTL_S)}")
        widens = args.policy and policy_width(args.policy) > policy_width(addressee.policy)
        found = {"to": addressee.label, "addressee": addressee}
        return Binding(
            _Addressed.model_validate(vars(args) | found),
            addressee.destinations,
            f"{args.policy} is wider than {addressee.policy}" if widens else None,
        )

    def describe(self, args: Message) -> str:
        route = f" by {args.policy}" if args.policy else ""
        return f'Send {args.to}{route}: "{args.text}"'

    def estimate(self, args: Message) -> Mapping[str, float]:
        """From the text's length, since sealing it just for an estimate would slow every send."""
        copies = len(_addressee(args).destinations)
        return {Resource.NETWORK: copies * (len(args.text.encode()) + ENVELOPE_BYTES)}

    def abort(self, permit: Permit) -> None:
        self._post.cancel(permit.step_id)
        self._outbox.unsealed.withdraw(permit.step_id)

    def perform(self, permit: Permit, args: Message) -> Outcome:
        to = _addressee(args)
        self._outbox.unsealed.check_room(permit, to)
        if to.keys:
            self._post.send(self.outgoing(permit.step_id, permit.principal, args))
        is_direct = args.policy is Policy.DIRECT_ONLY
        self._outbox.unsealed.accept(permit, to, args.text, args.ttl_s, may_share=not is_direct)
        return SEALED if to.keys else self._outbox.outcome(permit.step_id)

    def outgoing(self, step_id: str, payer: str, args: Message) -> Outgoing:
        addressee, team = _addressee(args), self._book.groups.of_team
        return Outgoing(
            id=step_id,
            to=addressee.keys,
            payer=payer,
            text=self._byline(payer) + args.text,
            ttl_s=args.ttl_s,
            policy=args.policy or addressee.policy,
            policies={} if args.policy else addressee.policies,
            group=team.name_for_others(addressee.label) if addressee.is_group else None,
        )

    def _byline(self, principal: str) -> str:
        """Names a guest or peer as the writer, or their words would pass as the owner's."""
        if principal.startswith(GUEST):
            return f"[from {self._book.guests.title(principal)}] "
        kind, _, key = principal.partition(":")
        return f"[{self._book.contacts.label(key)}'s words] " if kind == "peer" else ""


class Withdrawal(Arguments):
    to: str = Field(default="", description="whose", json_schema_extra={ENTITY: CONTACT})
    id: SkipJsonSchema[str] = ""
    """If empty, the latest message that waits for `to`."""

    model_config = ConfigDict(json_schema_extra={"required": ["to"]})


class CancelMessage(LocalAction[Withdrawal]):
    name = "message.cancel"
    summary = "Withdraw the latest waiting message to a contact"
    provider = "outbox"
    effect = Effect.IDEMPOTENT
    arguments = Withdrawal
    examples = CANCELLING

    def __init__(self, steps: Steps, book: AddressBook, post: Post, outbox: Outbox) -> None:
        self._outbox = outbox
        self._steps = steps
        self._book = book
        self._post = post

    def bind(self, args: Withdrawal) -> Binding[Withdrawal]:
        step = self._steps.get(args.id) if args.id else self._latest_to(args.to)
        if step.held:
            raise Refusal("not_sent", f"{step.id} is not sent yet; use: waypost deny {step.id}")
        if not (waiting := self._waiting_for(step)):
            raise Refusal(
                "too_late", f"{step.id} is {step.state}; only waiting mail can be cancelled"
            )
        return Binding(Withdrawal(to=step.args.get("to", "other nodes"), id=step.id), waiting)

    def describe(self, args: Withdrawal) -> str:
        return f"Cancel message {args.id} to {args.to}"

    def perform(self, permit: Permit, args: Withdrawal) -> Outcome:
        self._post.cancel(args.id)
        self._outbox.unsealed.withdraw(args.id)
        return Outcome(State.COMMITTED, "relays are told to drop it as they are met")

    def _waiting_for(self, step: Step) -> list[str]:
        sealed = self._post.progress(step.id)
        return [each.to for each in sealed] + self._outbox.unsealed.waiting(step.id)

    def _latest_to(self, name: str) -> Step:
        label = self._book.reach(name).label
        for step in self._steps.started(PROVIDER, _MAX_SEARCHED)[::-1]:
            is_theirs = (step.action, step.args["to"]) == (SendMessage.name, label)
            if is_theirs and not step.actor.principal.startswith(GUEST) and self._waiting_for(step):
                return step
        raise Refusal("too_late", f"no recent message to {label} is waiting; see `waypost outbox`")
