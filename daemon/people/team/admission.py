"""Joining by a code, from both ends.

A node opens bundles only from keys that it trusts, and a newcomer's is not among them. So a code
holds the secret of a key made for the purpose, its *door*, which the coordinator trusts while the
code is good. The newcomer seals its card under that key and carries the bundle as a relay would.
Neither end stores the secret.
"""

import os
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cbor2

from ....mesh import Card, Content, Engine, Identity, Outgoing, Settings, facts, rows_in
from ....mesh.identity import SEED_BYTES
from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import OWNER
from ...kernel.record import Event, View
from ...kernel.words.durations import format_duration
from ...kernel.words.ids import new_id
from ...mail.contacts import Standing
from ...mail.inbox import Letter
from ...mail.service import Mail
from .code import Code
from .coordinator import Coordinator
from .messages import Kind, Message
from .team import STREAM, Team

MAX_OPEN_CODES = 32


@dataclass(frozen=True, slots=True)
class Invitation:
    id: str
    door: str
    groups: Sequence[str]
    expires_at: float
    expires: float | None
    """In Unix time too, so that days without power count once the date is known again."""


ADMISSIONS = View("team_invitations", "id TEXT PRIMARY KEY, data BLOB")
ADMISSIONS.run_on("team.code_ended", "DELETE FROM team_invitations WHERE id = :stream")


@ADMISSIONS.on("team.invited")
def _open_invitation(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(
        "INSERT INTO team_invitations VALUES (?, ?)", (event.stream, cbor2.dumps(event.data))
    )


class Admission:
    def __init__(self, core: Core, team: Team, coordinator: Coordinator) -> None:
        self._record, self._clock, mail = core.record, core.clock, core[Mail]
        self._book, self._post, self._inbox = mail.book, mail.post, mail.inbox
        self._team, self._coordinator = team, coordinator
        self.invitations: dict[str, Invitation] = {}
        """Those that are open, by their door's key."""
        for id, data in core.record.rows("SELECT * FROM team_invitations ORDER BY rowid"):
            self._open_door(Invitation(id, **cbor2.loads(data)))

    def invite(
        self, groups: Sequence[str], lifetime_s: int, channel: str
    ) -> tuple[Invitation, Code]:
        self._coordinator.check_groups(groups)
        if not self._coordinator.has_room():
            raise Refusal("too_many", "the team is full; remove a member first")
        if len(self.invitations) >= MAX_OPEN_CODES:
            raise Refusal(
                "too_many", f"{MAX_OPEN_CODES} codes are open; `waypost team withdraw` some"
            )
        seed = os.urandom(SEED_BYTES)
        expires = int(self._clock.wall() + lifetime_s) if self._clock.trusted else None
        data: dict[str, Any] = {
            "door": Identity(seed).key,
            "groups": list(groups),
            "expires_at": self._clock.now() + lifetime_s,
            "expires": expires,
        }
        event = self._record.append(new_id(), "team.invited", OWNER.principal, data)
        self._open_door(invitation := Invitation(event.stream, **data))
        return invitation, Code(self._team.current(), seed, lifetime_s, expires, channel)

    def withdraw(self, id: str | None = None) -> list[str]:
        """One code, or all of them. Returns their ids."""
        chosen = [
            each
            for each in self.invitations.values()
            if id is None or each.id == id.strip().lower()
        ]
        if id is not None and not chosen:
            raise Refusal(
                "unknown_id", f"no open code has the id {id!r}; see `waypost team status`"
            )
        for invitation in chosen:
            self._close_door(invitation, "was withdrawn")
        return [each.id for each in chosen]

    def left_s(self, invitation: Invitation) -> float:
        left_s = invitation.expires_at - self._clock.now()
        if invitation.expires is not None and self._clock.trusted:
            return min(left_s, invitation.expires - self._clock.wall())
        return left_s

    def wake_at(self) -> float | None:
        left_s = min(map(self.left_s, self.invitations.values()), default=None)
        return None if left_s is None else self._clock.now() + left_s

    def advance(self) -> None:
        for invitation in [each for each in self.invitations.values() if self.left_s(each) <= 0]:
            self._close_door(invitation, "expired")

    def check(self, code: Code) -> None:
        """Raises `Refusal` unless this hub could join by the code."""
        held, coordinator = self._team.roster, code.roster.coordinator
        if coordinator == self._team.own_key:
            raise Refusal("invalid_code", "that is this hub's own code; give it to the others")
        if (
            held
            and self._team.is_member
            and (held.id, held.coordinator) != (code.roster.id, coordinator)
        ):
            raise Refusal("has_team", f"this hub is in {held.name}; `waypost team leave` first")
        if (known := self._book.contacts.get(coordinator)) and known.standing is Standing.REVOKED:
            raise Refusal("revoked", f"the code is from a key of {known.name} that you revoked")
        if code.expires is not None and self._clock.trusted and self._clock.wall() >= code.expires:
            ago = format_duration(self._clock.wall() - code.expires)
            raise Refusal("expired", f"the code expired {ago} ago; ask for a new one")

    def join(self, code: Code, own: Card) -> None:
        self.check(code)
        held = self._team.current() if self._team.is_member else code.roster.without(own.key)
        news, _ = self._post.unpack(self._sealed_knock(code, [bytes(own), held.version]))
        taken = [fact.bundle for fact in news if isinstance(fact, facts.CustodyTaken)]
        if not taken:
            raise Refusal(
                "not_relaying",
                "a hub carries its own request as a relay would, and this one carries nothing; "
                "run `waypost relay contacts`",
            )
        self._record.append(taken[0], "team.knocked", OWNER.principal)
        if not self._team.is_member:
            self._team.adopt(held)

    def _sealed_knock(self, code: Code, items: list[Any]) -> list[bytes]:
        door = Engine(Identity(code.seed), os.urandom, rows_in({}), Settings())
        coordinator = code.roster.members[code.roster.coordinator].card
        door.add_contact(coordinator)
        knock = Outgoing(
            id=STREAM,
            to=(coordinator.key,),
            payer=OWNER.principal,
            content=Content.ROSTER,
            data=bytes(Message(Kind.KNOCK, items)),
            ttl_s=code.lifetime_s,
        )
        door.send(self._clock.now(), knock)
        return door.pack_for_courier(self._clock.now())

    def hear_knock(self, sender: str, items: list[Any], cause: int) -> None:
        invitation = self.invitations.get(sender)
        if invitation is None or self.left_s(invitation) <= 0:
            return
        match items:
            case [bytes(card), int(known_version)] if known_version >= 0:
                self._let_in(Card.from_bytes(card), invitation, known_version, cause)

    def _let_in(self, card: Card, invitation: Invitation, known_version: int, cause: int) -> None:
        if card.key == self._team.own_key or card.key in self.invitations:
            return
        contact = self._book.contacts.get(card.key)
        if contact and contact.standing is Standing.REVOKED:
            self._tell(f"{card.name} was not let into the team: you revoked that key.", cause)
        elif card.key in self._team.current().members or self._coordinator.has_room():
            self._coordinator.admit(card, invitation.groups, known_version, cause)
            self._record.append(
                invitation.id, "team.admitted", OWNER.principal, {"to": card.key}, causes=[cause]
            )
        else:
            self._tell(f"{card.name} was not let into the team: it is full.", cause)

    def note_silence(self, fact: facts.Released, event: Event) -> None:
        if self._team.roster is None or self._team.is_member or fact.reason == "delivered":
            return
        if any(each.kind == "team.knocked" for each in self._record.stream(fact.bundle)):
            name = self._team.roster.name
            self._tell(
                f"A request to join {name} ended with no answer; ask for a new code.", event.seq
            )

    def _tell(self, text: str, cause: int) -> None:
        self._inbox.add(Letter("team", text), cause)

    def _open_door(self, invitation: Invitation) -> None:
        self.invitations[invitation.door] = invitation
        self._post.engine.add_contact(Card(invitation.id, invitation.door, None, b""))

    def _close_door(self, invitation: Invitation, reason: str) -> None:
        self._record.append(invitation.id, "team.code_ended", OWNER.principal, {"reason": reason})
        del self.invitations[invitation.door]
        self._post.engine.remove_contact(invitation.door)
