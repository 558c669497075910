"""This hub's place in its team: it follows the roster, and keeps the address book in step."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import cbor2

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import OWNER
from ...kernel.record import Event, View
from ...kernel.words.names import name_key
from ...mail.contacts import Contact, Standing
from ...mail.groups import TeamGroups
from ...mail.inbox import Letter
from ...mail.service import Mail
from .messages import Kind, Message, TeamChannel
from .roster import Member, Roster, UnknownMember

STREAM = "team"

MEMBERSHIP = View("team", "roster BLOB, brought TEXT, groups BLOB")


@MEMBERSHIP.on("team.changed")
def _set_membership(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute("DELETE FROM team")
    if roster := event.blobs.get("roster"):
        row = roster, " ".join(event.data["brought"]), cbor2.dumps(event.data["groups"])
        sql.execute("INSERT INTO team VALUES (?, ?, ?)", row)


class Team:
    def __init__(self, core: Core) -> None:
        self._record = record = core.record
        self._book, self._inbox = core[Mail].book, core[Mail].inbox
        self.channel = TeamChannel(core, core[Mail])
        self.own_key = core.identity.key
        self.on_change: list[Callable[[list[str], list[str], Event], None]] = []
        """Each is told the other hubs that came and those that went, within that transaction.

        For a hub that is itself admitted, all the others come; when it leaves, they all go.
        """
        self.roster: Roster | None = None
        self._brought: set[str] = set()
        """Contacts that the team added, not the owner. They are removed when they leave it."""
        self._groups: list[str] = []
        if row := record.one("SELECT * FROM team"):
            self.roster = Roster.from_data(cbor2.loads(record.blob(row["roster"])))
            self._brought, self._groups = set(row["brought"].split()), cbor2.loads(row["groups"])
        self._tell_book()

    @property
    def is_member(self) -> bool:
        """False while its request to join is unanswered."""
        return self.roster is not None and self.own_key in self.roster.members

    @property
    def is_coordinator(self) -> bool:
        return self.roster is not None and self.roster.coordinator == self.own_key

    def hubs(self) -> list[str]:
        """The keys of the other members, less any whom the owner has ceased to trust."""
        return [contact.key for contact in self._book.still_trusted(self._others())]

    def current(self) -> Roster:
        if self.roster is None:
            raise Refusal("no_team", "this hub is in no team; see `waypost team invite` and `join`")
        return self.roster

    def adopt(self, roster: Roster | None, *causes: int) -> Event:
        """With None, this hub is no longer in a team."""
        former, others = self.roster.members if self.roster else {}, self._others()
        members = roster.members if roster else {}
        for key in former.keys() - members.keys():
            self._drop_contact(key)
        for key, member in members.items():
            if key != self.own_key and member != former.get(key):
                self._add_contact(member)
        self.roster = roster
        self._share_groups()
        self._tell_book()
        came = [key for key in self._others() if key not in others]
        went = [key for key in others if key not in self._others()]
        data = {
            "came": came,
            "went": went,
            "brought": sorted(self._brought),
            "groups": self._groups,
        }
        event = self._record.append(
            STREAM,
            "team.changed",
            OWNER.principal,
            data,
            causes=causes,
            blobs={"roster": cbor2.dumps(roster.to_data())} if roster else {},
            erases=[blob for (blob,) in self._record.rows("SELECT roster FROM team")],
        )
        for watcher in self.on_change if came or went else ():
            watcher(came, went, event)
        return event

    def leave(self) -> None:
        roster = self.current()
        leaving = Message(Kind.LEAVE, [roster.id, roster.version])
        self.channel.send([roster.coordinator], leaving, self._record.length)
        self.adopt(None)

    def _others(self) -> list[str]:
        members = self.current().members if self.is_member else {}
        return [key for key in members if key != self.own_key]

    def _add_contact(self, member: Member) -> None:
        """A key that the owner revoked stays revoked, and a name that they chose stays too."""
        card = member.card
        known = self._book.contacts.get(card.key)
        if known and known.standing is Standing.REVOKED:
            return
        if not self._book.still_trusted([card.key]):
            self._brought.add(card.key)
        contact = replace(known or Contact(card.name, card), card=card, standing=Standing.TRUSTED)
        is_taken = self._book.groups.find(contact.name)
        self._book.save(replace(contact, name=f"hub {card.key[:6]}") if is_taken else contact)

    def _drop_contact(self, key: str) -> None:
        if key in self._brought:
            self._brought.remove(key)
            for contact in self._book.still_trusted([key]):
                self._book.save(replace(contact, standing=Standing.REMOVED))

    def _share_groups(self) -> None:
        """If the owner already uses a group's name, the team's own name is put before it."""
        groups, ours = self._book.groups, set(map(name_key, self._groups))
        roster = self.roster
        shared = {**roster.groups, roster.name: tuple(roster.members)} if roster else {}
        self._groups = []
        for name, keys in shared.items():
            others = tuple(key for key in keys if key != self.own_key)
            for spelling in self._spellings(name) if others else ():
                found = groups.find(spelling)
                if self._book.contacts.named(spelling) or (
                    found and name_key(spelling) not in ours
                ):
                    continue
                with suppress(Refusal):  # The two names together may be too long.
                    if not found or found.keys != others:
                        groups.save(spelling, others)
                    self._groups.append(spelling)
                break
        for ended in ours - set(map(name_key, self._groups)):
            if found := groups.find(ended):
                groups.save(found.name, ())

    def _spellings(self, group: str) -> tuple[str, str]:
        return group, f"{self.current().name} {group}"

    def _tell_book(self) -> None:
        local_names = {
            name: next((each for each in self._spellings(name) if each in self._groups), None)
            for name in ([*self.roster.groups, self.roster.name] if self.roster else ())
        }
        self._book.groups.of_team = TeamGroups(tuple(self._others()), local_names)

    def hear_roster(self, sender: str, items: list[Any], cause: int) -> None:
        held = self.roster
        if held is None or sender != held.coordinator or not _is_news(items, held):
            return
        try:
            roster = Roster.from_data(items, held.members.values())
        except UnknownMember:  # As after a restore from a backup.
            self.channel.send([sender], Message(Kind.RESEND, [held.id]), cause)
            return
        if roster.coordinator == sender and self.own_key in roster.members:
            self.adopt(roster, cause)

    def hear_dismissal(self, sender: str, items: list[Any], cause: int) -> None:
        held = self.roster
        if held and sender == held.coordinator and _is_news(items, held):
            by = self._book.contacts.label(sender)
            text = (
                f"This hub is no longer in the team {held.name}: {by} removed it or ended the team."
            )
            self._inbox.add(Letter("team", text), self.adopt(None, cause).seq)


def _is_news(items: list[Any], held: Roster) -> bool:
    match items:
        case [held.id, int(version), *_]:
            return version > held.version
    return False
