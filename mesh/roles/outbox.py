"""Sending: seal a message for each recipient, and cancel or readdress it."""

from dataclasses import replace

from .. import facts, routing
from ..identity import address_of
from ..state.journal import Table
from ..state.limits import Recent
from ..state.node import Node
from ..state.store import Held, Mail
from ..text import pack
from ..traffic.port import Source
from ..values import (
    EMERGENCY_ACCOUNT,
    ERA_SPAN,
    MAX_BODY_BYTES,
    MAX_GROUP_NAME_BYTES,
    MAX_TTL_S,
    MESH_ACCOUNT,
    Content,
    Outgoing,
    SendError,
)
from ..wire.bundle import Header, cancel_secret
from ..wire.items import Ended, Unopened
from ..wire.letter import MAX_CONTENT, SALT_BYTES, Letter, minute_of
from ..wire.sealing import Opened
from .carrier import Carrier
from .endings import Endings
from .quotas import Quotas

MAX_WAITING = 50_000
_INTRODUCE_EVERY_S = 86400.0


def _check_body(message: Outgoing) -> None:
    is_text = message.content == Content.TEXT
    if not 0 <= message.content <= MAX_CONTENT or (message.data if is_text else message.text):
        raise SendError("the body does not match its content type; give text or data, not both")
    try:
        size_bytes = len(message.text.encode()) + len(message.data)
        group_bytes = len((message.group or "").encode())
    except UnicodeEncodeError:
        raise SendError("the text is not valid Unicode; check the terminal's encoding") from None
    if size_bytes > MAX_BODY_BYTES:
        raise SendError(
            f"the message takes {size_bytes:,} bytes and the limit is {MAX_BODY_BYTES:,}; split it"
        )
    if group_bytes > MAX_GROUP_NAME_BYTES:
        raise SendError(f"a group's name may take {MAX_GROUP_NAME_BYTES} bytes; shorten it")
    if not 0 < message.ttl_s <= MAX_TTL_S:
        raise SendError(
            f"a message can wait up to {MAX_TTL_S / 86400:.0f} days; change its lifetime"
        )


def compose(message: Outgoing, wall_time: float | None = None) -> Letter:
    """The letter for a message, as yet with no sequence number or salt."""
    _check_body(message)
    codec, body = pack(message.text) if message.content == Content.TEXT else (0, message.data)
    return Letter(
        content=message.content, codec=codec, sequence=0, minute=minute_of(wall_time),
        salt=bytes(SALT_BYTES), group=message.group, body=body,
    )  # fmt: skip


class Outbox:
    def __init__(self, node: Node, carrier: Carrier, endings: Endings, quotas: Quotas) -> None:
        self._node = node
        self._carrier = carrier
        self._endings = endings
        self._quotas = quotas
        self._sequences = {key.hex(): last for key, (last,) in node.journal.load(Table.SEQUENCES)}
        self._introduced_at: Recent[str, float] = Recent(1024)
        self.suspects: set[str] = set()
        """Contacts whose radios have answered under another key."""
        self.unsealed: dict[str, tuple[Outgoing, float | None]] = {}
        """By id. Sealing many in a row is much quicker than between the host's other work."""

    def accept(self, message: Outgoing, wall_time: float | None) -> None:
        _check_body(message)
        self._check(message)
        self.unsealed[message.id] = message, wall_time

    def seal_accepted(self) -> None:
        for message, wall_time in self.unsealed.values():
            self._send(message, compose(message, wall_time))
        self.unsealed.clear()

    def cancel(self, held: Held, reason: str) -> None:
        assert held.mail
        self._recall(held)
        message, to = held.mail
        self._node.journal.report(facts.Cancelled(message=message, to=to, reason=reason))

    def waiting_for(self, key: str) -> list[Held]:
        if not self._node.store.recipients[key]:
            return []
        return [held for held in self._node.store if held.mail and held.mail.to == key]

    def readdress(self, old_key: str, new_key: str) -> None:
        self.suspects.discard(old_key)
        letters = [
            (Letter.parse(self._reopen(held).plaintext), held) for held in self.waiting_for(old_key)
        ]
        for letter, held in sorted(letters, key=lambda each: each[0].sequence):
            assert held.mail
            message = held.mail.message
            self._recall(held)
            self._node.journal.report(
                facts.Readdressed(message=message, to=old_key, new_key=new_key)
            )
            header = replace(held.bundle.header, to=address_of(new_key))
            self._post(Mail(message, new_key), header, letter, held.account, held.expires_at)

    def hear_unopened(self, source: Source, unopened: Unopened) -> None:
        for held in self._node.store.tagged(unopened.tag):
            if lane := source.port.lane(held.bundle.header.to, held.account):
                lane.set_aside(held.bundle.digest)
            is_news, held.unopened = not held.unopened, True
            if is_news and (mail := held.mail):
                self._node.store.save(held)
                self._introduce(held, mail.to)
                self._node.journal.report(facts.Unrecognised(message=mail.message, to=mail.to))

    def check_keys(self, source: Source) -> None:
        """Notice a recipient's radio calling itself by an address that no contact has."""
        contacts, radio = self._node.contacts, source.radio
        if radio.vouched is None or radio.claimed is None:
            return
        for key in contacts.at(radio.vouched):
            if contacts.at(radio.claimed):
                self.suspects.discard(key)
            elif self._node.store.recipients[key] and key not in self.suspects:
                self.suspects.add(key)
                self._node.journal.report(facts.KeyChanged(key=key))

    def _check(self, message: Outgoing) -> None:
        store = self._node.store
        if not message.to or not all(key in self._node.contacts for key in message.to):
            raise SendError("a recipient is not a contact; add their card first")
        if message.id in self.unsealed or store.of_message(message.id):
            raise SendError(f"message {message.id} is already on its way; give this one a new id")
        room = MAX_WAITING - len(self.unsealed)
        if not message.may_overflow and len(store) >= room and store.recipients.total() >= room:
            raise SendError(f"{MAX_WAITING:,} messages are waiting already; cancel some")

    def _send(self, message: Outgoing, letter: Letter) -> None:
        node = self._node
        urgent = message.urgent and self._quotas.grant_priority(node.identity.key)
        account = EMERGENCY_ACCOUNT if urgent else message.payer
        for key in dict.fromkeys(message.to):
            header = Header(address_of(key), node.address, message.policy_for(key), urgent)
            self._post(Mail(message.id, key), header, letter, account, node.now + message.ttl_s)

    def _post(
        self, mail: Mail, header: Header, letter: Letter, account: str, expires_at: float
    ) -> None:
        node = self._node
        last = max(self._sequences.get(mail.to, 0), node.settings.era * ERA_SPAN)
        sequence = self._sequences[mail.to] = last + 1
        node.journal.put(Table.SEQUENCES, bytes.fromhex(mail.to), sequence)
        held = self._seal(mail.to, header, letter._replace(sequence=sequence), account, expires_at)
        held.mail = mail
        self._carrier.take(held)
        sealed = facts.Sealed(
            message=mail.message, to=mail.to, bundle=held.bundle.digest.hex(),
            size_bytes=held.bundle.size_bytes, expires_at=expires_at, urgent=header.urgent,
        )  # fmt: skip
        node.journal.report(sealed)

    def _seal(
        self, key: str, header: Header, letter: Letter, account: str, expires_at: float
    ) -> Held:
        node = self._node
        salted = letter._replace(salt=node.entropy(SALT_BYTES))
        bundle = node.contacts.pair(key).outward.seal(header, bytes(salted))
        copies = routing.full_copies(header.urgent)
        return Held(
            bundle=bundle, since=node.now, expires_at=expires_at, account=account, copies=copies
        )

    def _introduce(self, unopened: Held, key: str) -> None:
        node, last_at = self._node, self._introduced_at.get(key)
        if last_at is not None and node.now - last_at < _INTRODUCE_EVERY_S:
            return
        self._introduced_at.put(key, node.now)
        card = bytes(node.identity.card(node.settings.name))
        letter = compose(Outgoing(id="", to=(key,), payer="", content=Content.CARD, data=card))
        header = replace(unopened.bundle.header, urgent=False, introduction=True)
        self._carrier.take(self._seal(key, header, letter, MESH_ACCOUNT, unopened.expires_at))

    def _recall(self, held: Held) -> None:
        ended = Ended(True, cancel_secret(self._reopen(held).proof))
        self._carrier.give_up(held)
        self._endings.remember(held.bundle.lock, ended)
        if held.relays:
            creditors = [held.bundle.header.to, *map(address_of, held.relays)]
            self._endings.owe(held.bundle, ended, creditors, may_flood=False)

    def _reopen(self, held: Held) -> Opened:
        assert held.mail
        opened = self._node.contacts.pair(held.mail.to).outward.open(held.bundle)
        assert opened, "our own bundle does not open, so the rows belong to another identity"
        return opened
