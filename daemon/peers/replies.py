"""Every message of an exchange leaves as a step, so each has its receipt and its trace."""

from ...mesh import Content
from ...providers.contract.actions import Arguments, Binding, LocalAction, Outcome, Permit
from ..kernel.authority import DAY_S, Actor
from ..kernel.authority.reserved import EXCHANGE, REPLY
from ..kernel.executor import Executor, Origin
from ..kernel.words.ids import new_id
from ..mail.address_book import AddressBook
from ..mail.post import SEALED, Post
from . import wire

CHALLENGE_LIFE_S = 120.0
"""Two frames over three hops, with time for a few retries."""


class Sealed(Arguments):
    key: str
    payload: str
    """In hex."""


class Replies(LocalAction[Sealed]):
    name = REPLY
    summary = "Reply within an exchange with a contact's node"
    provider = "peers"
    arguments = Sealed

    def __init__(self, executor: Executor, book: AddressBook, post: Post) -> None:
        self._executor = executor
        self._book = book
        self._post = post

    def send(self, payer: str, key: str, ref: bytes, message: wire.Message, cause: int) -> None:
        """It costs the payer airtime alone, so that a spent budget can still be reported."""
        args = {"key": key, "payload": wire.encode(ref, message).hex()}
        actor, catalogue = Actor(payer, EXCHANGE), self._executor.catalogue
        proposal = catalogue.propose(actor, self, args, Origin(), paid=True)
        self._executor.enter(new_id(), proposal, [cause])

    def seal(self, permit: Permit, key: str, payload: bytes, ttl_s: float) -> Outcome:
        to = self._book.addressee(self._book.contacts.label(key), [key])
        self._post.send(to.parcel(permit, Content.CALL, payload, ttl_s))
        return SEALED

    def bind(self, args: Sealed) -> Binding[Sealed]:
        return Binding(args, [args.key])

    def describe(self, args: Sealed) -> str:
        return f"Reply to the node of {self._book.contacts.label(args.key)}"

    def perform(self, permit: Permit, args: Sealed) -> Outcome:
        _ref, message = wire.decode(payload := bytes.fromhex(args.payload))
        ttl_s = DAY_S if isinstance(message, wire.Answer) else CHALLENGE_LIFE_S
        return self.seal(permit, args.key, payload, ttl_s)
