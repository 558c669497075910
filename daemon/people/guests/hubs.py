"""What a team's hubs tell each other of their guests. docs/guests.md gives the format."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import cbor2

from ....mesh import EMERGENCY_ACCOUNT, MAX_TTL_S, Content, facts
from ....mesh.text import pack, unpack
from ....providers.contract.actions import Arguments
from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority.reserved import TELL_HUBS
from ...kernel.record import Event
from ...kernel.record.clock import EARLIEST_BELIEVABLE_WALL
from ...mail.airtime import STRANGERS_ACCOUNT
from ...mail.channel import Envelope, Hex, NodeChannel
from ...mail.contacts import GUEST
from ...mail.service import Mail
from ..team.team import Team
from .mailbox import Ending, GuestLetter, Mailbox, Sort
from .radios import ID_BYTES
from .roster import Guest, GuestRoster

MAX_LETTER_BYTES = 1000
"""Six pages."""
_MAX_AUTHOR_CHARS = 256
_MAX_ID_CHARS = 32
_GUESTS_A_BUNDLE = 13
"""As many as fit if each has the most groups, and all names are of the longest."""
_ENDINGS = (Ending.HANDED, Ending.WITHDRAWN)
_PAYERS = {Sort.URGENT: EMERGENCY_ACCOUNT, Sort.STRANGERS_MAIL: STRANGERS_ACCOUNT}
"""For another hub's letters. Its guest pays for any other sort."""
_MISSED = "guest rosters missed"


class _Kind(IntEnum):
    GUESTS = 0
    RESEND = 1
    LETTER = 2
    ENDED = 3


class Resend:
    """Asks for all of a hub's guests."""


class Ended(NamedTuple):
    letter_id: str
    guest: str
    ending: Ending


HubMessage = list[Guest] | Resend | GuestLetter | Ended


class Update(Arguments):
    keys: tuple[str, ...]
    body: Hex | None = None
    letter: tuple[str, str] | None = None
    """Its id and guest, in place of a body, so that no copy of the text outlasts the letter."""
    ttl_s: float = MAX_TTL_S


class HubChannel(NodeChannel[Update, HubMessage]):
    name = TELL_HUBS
    summary = "Keep the team's other hubs up to date on guests and their mail"
    provider = "hubs"
    arguments = Update
    content = Content.GUEST

    def encode(self, keys: tuple[str, ...], message: HubMessage) -> Update:
        items: list[object]
        match message:
            case GuestLetter(id=letter_id, guest=guest):
                return Update(keys=keys, letter=(letter_id, guest), ttl_s=self._life_s(message))
            case Ended(letter_id, guest, ending):
                items = [_Kind.ENDED, letter_id, _packed(guest), _ENDINGS.index(ending)]
            case Resend():
                items = [_Kind.RESEND]
            case guests:
                items = [_Kind.GUESTS, *(each.to_data() for each in guests)]
        return Update(keys=keys, body=cbor2.dumps(items).hex())

    def envelope(self, args: Update) -> Envelope:
        if args.body:
            return Envelope(args.keys, bytes.fromhex(args.body), args.ttl_s)
        if not (letter := args.letter and Mailbox(self._core.record).find_waiting(*args.letter)):
            raise Refusal("unknown_id", "no such letter waits for a guest")
        head = [_Kind.LETTER, letter.id, _packed(letter.guest), letter.sort, letter.author]
        times = [int(self._post.now - letter.written_at), self._life_s(letter)]
        return Envelope(args.keys, cbor2.dumps([*head, *times, *pack(letter.text)]), args.ttl_s)

    def decode(self, fact: facts.Received) -> HubMessage:
        match cbor2.loads(fact.data, max_depth=3):
            case [_Kind.GUESTS, *entries]:
                return [Guest.from_data(entry, fact.sender) for entry in entries]
            case [_Kind.RESEND]:
                return Resend()
            case [_Kind.LETTER, str(letter_id), bytes(guest), *rest]:
                return self._letter(letter_id, _addressee(letter_id, guest), rest, fact)
            case [_Kind.ENDED, str(letter_id), bytes(guest), int(index)] if index in (0, 1):
                return Ended(letter_id, _addressee(letter_id, guest), _ENDINGS[index])
        raise ValueError("it is no known kind of message")

    def describe(self, args: Update) -> str:
        what = "a copy of a guest's letter" if args.letter else "news of guests or their mail"
        return f"Send {self._names(args.keys)} {what}"

    def _life_s(self, letter: GuestLetter) -> int:
        return max(1, int(letter.expires_at - self._post.now))

    def _letter(
        self, letter_id: str, guest: str, rest: object, fact: facts.Received
    ) -> GuestLetter:
        match rest:
            case [int(sort), str(author), int(age_s), int(life_s), int(codec), bytes(text)] if (
                len(author) <= _MAX_AUTHOR_CHARS
                and 0 <= age_s <= MAX_TTL_S
                and 0 < life_s <= MAX_TTL_S
            ):
                return GuestLetter(
                    id=letter_id,
                    guest=guest,
                    sort=Sort(sort),
                    author=author,
                    text=unpack(codec, text, MAX_LETTER_BYTES),
                    payer=_PAYERS.get(Sort(sort), guest),
                    written_at=self._post.now - age_s - min(self._transit_s(fact), life_s),
                    expires_at=self._post.now + life_s,
                    origin=fact.sender,
                    is_shared=True,
                )
        raise ValueError("that is no letter")

    def _transit_s(self, fact: facts.Received) -> float:
        """It rests on two hubs' clocks, so it adds to the age shown, but shortens no lifetime."""
        wall = self._core.clock.wall()
        is_known = fact.written_at is not None and wall > EARLIEST_BELIEVABLE_WALL
        return max(0.0, wall - (fact.written_at or 0) - 60) if is_known else 0.0


class Hubs:
    """Sends the team's other hubs each change to the guest list, and copies of waiting mail."""

    def __init__(self, core: Core, roster: GuestRoster, team: Team) -> None:
        self._record, self._own_key = core.record, core.identity.key
        self._roster = roster
        self._missed = set(core.record.hints.saved(_MISSED))
        """Contacts whose messages were dropped, since they were not yet known to be teammates."""
        self.channel = HubChannel(core, core[Mail])
        self.keys = team.hubs
        """Of the team's other hubs."""
        roster.on_change.append(self._pass_on)
        team.on_change.append(lambda came, went, event: self.welcome(came, event.seq))

    def accepts(self, sender: str) -> bool:
        """Only a teammate's messages count. One who joins later is asked to send them again."""
        if not (is_teammate := sender in self.keys()):
            self._missed.add(sender.encode())
            self._record.hints.set(_MISSED, sender.encode(), b"")
        return is_teammate

    def welcome(self, came: Sequence[str], cause: int) -> None:
        """Sends the guests that this hub changed last, or a hub that has left the team did."""
        hubs = self.keys()
        guests = [guest for guest in self._roster if guest.hub not in hubs]
        for start in range(0, len(guests), _GUESTS_A_BUNDLE):
            self.channel.send(came, guests[start : start + _GUESTS_A_BUNDLE], cause)
        for key in came:
            if key.encode() in self._missed:
                self._missed.remove(key.encode())
                self._record.hints.set(_MISSED, key.encode(), None)
                self.channel.send([key], Resend(), cause)

    def place(self, origin: str | None) -> int:
        """This hub's turn among those that hold a letter: the one where it began goes first."""
        if origin is None:
            return 0
        return 1 + sum(origin != key < self._own_key for key in self.keys())

    def share(self, letter: GuestLetter, cause: int) -> None:
        self.channel.send(self.keys(), letter, cause, letter.payer, _sharing_id(letter))

    def report(self, letter: GuestLetter, ending: Ending, cause: int) -> None:
        self.channel.send(self.keys(), Ended(letter.id, letter.guest, ending), cause, letter.payer)

    def recall(self, letter: GuestLetter) -> None:
        """Stops the copies that have not reached their hubs yet."""
        self.channel.withdraw(_sharing_id(letter))

    def _pass_on(self, guest: Guest, was_enrolled: bool, event: Event) -> None:
        if guest.hub is None:
            self.channel.send(self.keys(), [guest], event.seq)


def _sharing_id(letter: GuestLetter) -> str:
    return f"{letter.id} {letter.guest}"


def _packed(guest: str) -> bytes:
    return bytes.fromhex(guest.removeprefix(GUEST))


def _addressee(letter_id: str, guest: bytes) -> str:
    if len(letter_id) > _MAX_ID_CHARS or len(guest) != ID_BYTES:
        raise ValueError("that names no letter")
    return GUEST + guest.hex()
