"""The typed channel between nodes, which carries every bundle but those of `message.send`.

A subject declares a `Channel` for each kind of content. It is an action, so whatever it sends is
a step: the step's principal pays for the airtime, each recipient's route policy applies, and
receipts set the step's state. The subject's service names the receiver, with `listen`.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Generic, NamedTuple, TypeVar

import cbor2
from pydantic import Field

from ...mesh import MAX_BODY_BYTES, Content, Outgoing, facts
from ...providers.contract.actions import (
    UNLABELLED,
    Arguments,
    Binding,
    Labels,
    LocalAction,
    Outcome,
    Permit,
)
from ...providers.contract.errors import Refusal
from ..core import Core
from ..kernel.authority import DAY_S, OWNER, Actor
from ..kernel.authority.reserved import BY_THE_NODE
from ..kernel.executor import Origin, Step
from ..kernel.record import Event
from ..kernel.words.ids import new_id
from .post import ENVELOPE_BYTES, SEALED, Receiver

if TYPE_CHECKING:
    from .service import Mail

A = TypeVar("A", bound=Arguments)
M = TypeVar("M")

Hex = Annotated[str, Field(pattern="^([0-9a-f]{2})+$")]


class Envelope(NamedTuple):
    keys: Sequence[str]
    body: bytes | str
    """A `str` goes as ordinary mail, to the recipients' inboxes."""
    ttl_s: float = DAY_S
    is_urgent: bool = False

    @property
    def network_bytes(self) -> int:
        return len(self.keys) * (len(self.body) + ENVELOPE_BYTES)

    def check_size(self) -> None:
        if (excess := len(self.body) - MAX_BODY_BYTES) > 0:
            raise Refusal("too_long", f"it has {excess} bytes too many; shorten or split it")


class Channel(LocalAction[A], Generic[A, M]):
    """Sends a bundle for its arguments, and reads bundles of its kind as messages of type `M`."""

    content: Content
    prefix = b""
    """How its bodies begin, if it shares a content type with another channel."""
    may_overflow = False
    """Whether it sends even when the outbox is full."""

    def __init__(self, core: Core, mail: "Mail") -> None:
        self._core = core
        self._book, self._post = mail.book, mail.post

    @abstractmethod
    def envelope(self, args: A) -> Envelope: ...

    @abstractmethod
    def decode(self, fact: facts.Received) -> M:
        """Raises `ValueError`, or cbor2's own error, for a bad body."""

    def listen(self, receiver: Callable[[M, facts.Received, Event], None]) -> None:
        self._post.receive(self.content, self.reader(receiver), self.prefix)

    def reader(self, receiver: Callable[[M, facts.Received, Event], None]) -> Receiver:
        """Decodes each bundle for the receiver, and counts and drops those with a bad body.

        The receiver may raise `ValueError` too, as long as it has recorded nothing.
        """

        def read(fact: facts.Received, event: Event) -> None:
            length = self._core.record.length
            try:
                receiver(self.decode(fact), fact, event)
            except (ValueError, cbor2.CBORDecodeError):
                if self._core.record.length != length:
                    raise
                self._post.engine.counters["bodies_unreadable"] += 1

        return read

    def bind(self, args: A) -> Binding[A]:
        return Binding(args, self.envelope(args).keys)

    def perform(self, permit: Permit, args: A) -> Outcome:
        return self.seal(permit, self.envelope(args))

    def abort(self, permit: Permit) -> None:
        self.withdraw(permit.step_id)

    def withdraw(self, step_id: str) -> None:
        self._post.cancel(step_id)

    def seal(self, permit: Permit, envelope: Envelope, suffix: str = "") -> Outcome:
        """Other actions may send through this too. A step's later bundles each need a suffix."""
        to, body = self._book.addressee(self.name, envelope.keys), envelope.body
        outgoing = Outgoing(
            id=f"{permit.step_id} {suffix}".strip(),
            to=to.keys,
            payer=permit.principal,
            content=Content.TEXT if isinstance(body, str) else self.content,
            text=body if isinstance(body, str) else "",
            data=b"" if isinstance(body, str) else body,
            ttl_s=envelope.ttl_s,
            policies=to.policies,
            urgent=envelope.is_urgent,
            may_overflow=self.may_overflow,
        )
        self._post.send(outgoing)
        return SEALED

    def _names(self, keys: Sequence[str]) -> str:
        return ", ".join(map(self._book.contacts.label, keys))


class NodeChannel(Channel[A, M]):
    """For what the node says by itself, which no halt, grant or quota of actions holds back.

    Nor does a full outbox, since nobody would be there to try again.
    """

    may_overflow = True

    @abstractmethod
    def encode(self, keys: tuple[str, ...], message: M) -> A: ...

    def send(
        self,
        keys: Sequence[str],
        message: M,
        cause: int,
        payer: str = OWNER.principal,
        step_id: str | None = None,
        labels: Labels = UNLABELLED,
    ) -> Step | None:
        """To those who are still contacts, if any are. A given `step_id` is sent only once."""
        trusted = tuple(contact.key for contact in self._book.still_trusted(keys))
        if not trusted or (step_id and self._core.executor.steps.find(step_id)):
            return None
        actor, args = Actor(payer, BY_THE_NODE.get(self.name)), self.encode(trusted, message)
        proposal = self._core.executor.catalogue.propose(
            actor, self, args.model_dump(), Origin(labels=labels), paid=True
        )
        return self._core.executor.enter(step_id or new_id(), proposal, [cause])
