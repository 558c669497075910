"""What a team's hubs tell each other of their guests. docs/guests.md gives the format."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import Any

import cbor2

from ....mesh import EMERGENCY_ACCOUNT, MAX_TTL_S, Content, Outgoing, facts
from ....mesh.text import pack, unpack
from ....providers.contract.errors import Refusal
from ...kernel.authority import OWNER
from ...kernel.record import Event, Record
from ...kernel.record.clock import EARLIEST_BELIEVABLE_WALL
from ...kernel.words.ids import new_id
from ...mail.address_book import AddressBook
from ...mail.airtime import STRANGERS_ACCOUNT
from ...mail.contacts import GUEST
from ...mail.post import Post
from ..team import Team
from .mailbox import Ending, GuestLetter, Sort
from .radios import ID_BYTES
from .roster import Guest, GuestRoster

MAX_LETTER_BYTES = 1000
"""Six pages."""
_MAX_AUTHOR_CHARS = 256
_MAX_ID_CHARS = 32
_GUESTS_A_BUNDLE = 16
_ENDINGS = (Ending.HANDED, Ending.WITHDRAWN)
_MISSED = "guest rosters missed"


class _Kind(IntEnum):
    GUESTS = 0
    RESEND = 1
    LETTER = 2
    ENDED = 3


class Hubs:
    def __init__(
        self, record: Record, roster: GuestRoster, book: AddressBook, post: Post, team: Team
    ) -> None:
        self._record = record
        self._roster = roster
        self._book = book
        self._post = post
        self._missed = set(record.hints.saved(_MISSED))
        self.keys = team.hubs
        """Of the team's other hubs."""
        self.on_letter: Callable[[GuestLetter, int], None] = lambda letter, cause: None
        self.on_ending: Callable[[str, str, Ending, str, int], None] = lambda *_: None
        """Told the letter's id, its guest, its ending, the hub that says so, and the event."""
        post.receive(Content.GUEST, self._hear)
        roster.on_change.append(self._pass_on)
        team.on_change.append(lambda came, went, event: self.welcome(came))

    def welcome(self, came: Sequence[str]) -> None:
        """Each hub speaks for its own changes, and for those of hubs that have gone."""
        hubs = self.keys()
        self._send_guests(came, [guest for guest in self._roster if guest.hub not in hubs])
        for key in came:
            if key.encode() in self._missed:
                self._missed.remove(key.encode())
                self._record.hints.set(_MISSED, key.encode(), None)
                self._send([key], [_Kind.RESEND], OWNER.principal)

    def place(self, origin: str | None) -> int:
        """This hub's turn among those that hold a letter: the one where it began goes first."""
        own = self._post.identity.key
        return 0 if origin is None else 1 + sum(origin != key < own for key in self.keys())

    def share(self, letter: GuestLetter) -> None:
        now, (codec, text) = self._post.now, pack(letter.text)
        times = [int(now - letter.written_at), life_s := max(1, int(letter.expires_at - now))]
        body = [*_name(letter.id, letter.guest), letter.sort, letter.author, *times, codec, text]
        self._send(self.keys(), [_Kind.LETTER, *body], letter.payer, _parcel_id(letter), life_s)

    def report(self, letter: GuestLetter, ending: Ending) -> None:
        body = [_Kind.ENDED, *_name(letter.id, letter.guest), _ENDINGS.index(ending)]
        self._send(self.keys(), body, letter.payer)

    def recall(self, letter: GuestLetter) -> None:
        """Stops the copies that have not reached their hubs yet."""
        self._post.cancel(_parcel_id(letter))

    def _pass_on(self, guest: Guest, was_enrolled: bool, event: Event) -> None:
        if guest.hub is None:
            self._send_guests(self.keys(), [guest])

    def _send_guests(self, keys: Sequence[str], guests: Sequence[Guest]) -> None:
        for start in range(0, len(guests), _GUESTS_A_BUNDLE):
            entries = [guest.to_data() for guest in guests[start : start + _GUESTS_A_BUNDLE]]
            self._send(keys, [_Kind.GUESTS, *entries], OWNER.principal)

    def _send(
        self,
        keys: Sequence[str],
        items: list[Any],
        payer: str,
        parcel_id: str | None = None,
        ttl_s: float = MAX_TTL_S,
    ) -> None:
        with suppress(Refusal):  # There is no other hub, or the outbox is full: ours still serves.
            to = self._book.addressee("the team", keys)
            self._post.send(
                Outgoing(
                    id=parcel_id or new_id(),
                    to=to.keys,
                    payer=payer,
                    content=Content.GUEST,
                    data=cbor2.dumps(items),
                    ttl_s=ttl_s,
                    policy=to.policy,
                )
            )

    def _hear(self, fact: facts.Received, event: Event) -> None:
        if fact.sender not in self.keys():  # They may have heard before us that we are one team.
            self._missed.add(fact.sender.encode())
            self._record.hints.set(_MISSED, fact.sender.encode(), b"")
            return
        try:
            take = self._read(cbor2.loads(fact.data, max_depth=3), fact, event.seq)
        except (ValueError, Refusal, cbor2.CBORDecodeError):
            return
        take()

    def _read(self, items: object, fact: facts.Received, cause: int) -> Callable[[], None]:
        """Checks all of it before anything changes."""
        match items:
            case [_Kind.GUESTS, *entries]:
                guests = [Guest.from_data(entry, fact.sender) for entry in entries]
                return lambda: self._merge(guests, cause)
            case [_Kind.RESEND]:
                return lambda: self.welcome([fact.sender])
            case [_Kind.LETTER, str(letter_id), bytes(guest), *rest]:
                letter = self._letter(*_named(letter_id, guest), rest, fact)
                return lambda: self.on_letter(letter, cause)
            case [_Kind.ENDED, str(letter_id), bytes(guest), int(index)] if index in (0, 1):
                name = _named(letter_id, guest)
                return lambda: self.on_ending(*name, _ENDINGS[index], fact.sender, cause)
        raise ValueError("it is no known kind of message")

    def _merge(self, guests: Sequence[Guest], cause: int) -> None:
        for guest in guests:
            self._roster.merge(guest, cause)

    def _letter(
        self, letter_id: str, guest: str, rest: object, fact: facts.Received
    ) -> GuestLetter:
        match rest:
            case [int(sort), str(author), int(age_s), int(life_s), int(codec), bytes(text)] if (
                len(author) <= _MAX_AUTHOR_CHARS
                and 0 <= age_s <= MAX_TTL_S
                and 0 < life_s <= MAX_TTL_S
            ):
                payers = {Sort.URGENT: EMERGENCY_ACCOUNT, Sort.STRANGERS_MAIL: STRANGERS_ACCOUNT}
                return GuestLetter(
                    id=letter_id,
                    guest=guest,
                    sort=Sort(sort),
                    author=author,
                    text=unpack(codec, text, MAX_LETTER_BYTES),
                    payer=payers.get(Sort(sort), guest),
                    written_at=self._post.now - age_s - min(self._transit_s(fact), life_s),
                    expires_at=self._post.now + life_s,
                    origin=fact.sender,
                    is_shared=True,
                )
        raise ValueError("that is no letter")

    def _transit_s(self, fact: facts.Received) -> float:
        """By two hubs' clocks, so it counts towards the age that is shown and never the expiry."""
        wall = self._record.clock.wall()
        is_known = fact.written_at is not None and wall > EARLIEST_BELIEVABLE_WALL
        return max(0.0, wall - (fact.written_at or 0) - 60) if is_known else 0.0


def _parcel_id(letter: GuestLetter) -> str:
    return f"{letter.id} {letter.guest}"


def _name(letter_id: str, guest: str) -> tuple[str, bytes]:
    return letter_id, bytes.fromhex(guest.removeprefix(GUEST))


def _named(letter_id: str, guest: bytes) -> tuple[str, str]:
    if len(letter_id) > _MAX_ID_CHARS or len(guest) != ID_BYTES:
        raise ValueError("that names no letter")
    return letter_id, GUEST + guest.hex()
