"""The one hub that changes the roster, and sees each version through to every member."""

import os
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ....mesh import ERA_SPAN, Card, facts
from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import OWNER, Switch
from ...kernel.authority.gaps import current_era
from ...kernel.executor import Step
from ...kernel.record import Event, View
from ...kernel.words.names import ambiguous, closest, fold_name, tidy_name
from ...mail.service import Mail
from .messages import Kind, Message
from .roster import ID_BYTES, MAX_GROUPS, MAX_MEMBERS, Member, Roster
from .team import STREAM, Team

COPIES = View("team_copies", "key TEXT PRIMARY KEY, step TEXT, version INTEGER, known INTEGER")
"""For each member: the latest roster sent, and the version that they are known to have."""
COPIES.run_on("team.sent", "REPLACE INTO team_copies VALUES (:to, :step, :version, :known)")


@COPIES.on("mesh.delivered")
def _confirm_copy(sql: sqlite3.Connection, event: Event) -> None:
    row = event.data["to"], event.stream
    sql.execute("UPDATE team_copies SET known = version WHERE (key, step) = (?, ?)", row)


@COPIES.on("team.changed")
def _forget_copies(sql: sqlite3.Connection, event: Event) -> None:
    sql.executemany("DELETE FROM team_copies WHERE key = ?", zip(event.data["went"]))


class Coordinator:
    def __init__(self, core: Core, team: Team) -> None:
        self._record, self._switches = core.record, core.gate.switches
        self._steps, self._book = core.executor.steps, core[Mail].book
        self._team, self._channel = team, team.channel

    def roster(self) -> Roster:
        roster = self._team.current()
        if not self._team.is_coordinator:
            who = self._book.contacts.label(roster.coordinator)
            raise Refusal(
                "not_coordinator", f"only {who}, who coordinates {roster.name}, can do that"
            )
        return roster

    def found(self, name: str, own: Card) -> None:
        name = tidy_name(name)
        if self._book.groups.find(name) or self._book.contacts.named(name):
            raise Refusal("name_taken", f"{name!r} is a group or contact; give the team a --name")
        self._team.adopt(Roster(os.urandom(ID_BYTES), 1, name, {own.key: Member(own, 1)}))

    def retune(self, tuning: Mapping[str, str]) -> None:
        if tuning and tuning != self.roster().tuning:
            self._publish(replace(self.roster(), tuning=tuning))

    def has_room(self) -> bool:
        return len(self.roster().members) < MAX_MEMBERS

    def admit(self, card: Card, groups: Iterable[str], known_version: int, cause: int) -> None:
        roster = self.roster()
        members = {key: each for key, each in roster.members.items() if key != card.key}
        roster = replace(roster, members=members | {card.key: Member(card, self._next_version())})
        for name in groups:
            roster = _regrouped(roster, name, add=[card.key])
        self._publish(roster, cause, known={card.key: min(known_version, roster.version)})

    def member(self, typed: str) -> str:
        """By the name on their card too, since the owner may have revoked the contact already."""
        members, contacts = self.roster().members, self._book.contacts
        named = closest(typed, members, lambda key: (members[key].card.name, contacts.label(key)))
        if len(named) == 1:
            return named[0]
        if self._book.guests.named(typed) and not contacts.named(typed):
            raise Refusal(
                "unknown_name", f"{typed!r} is a guest, not a hub; see `waypost guest --help`"
            )
        if (key := contacts.resolve(typed).key) not in members:
            raise Refusal(
                "unknown_name", f"{typed!r} is not in the team; see `waypost team status`"
            )
        return key

    def remove(self, key: str, *causes: int) -> None:
        if key == self._team.own_key:
            raise Refusal("is_coordinator", "that is this hub; `waypost team leave` ends the team")
        self._dismiss(key)
        self._publish(self.roster().without(key), *causes)

    def disband(self) -> None:
        for key in self._team.hubs():
            self._dismiss(key)
        self._team.adopt(None)

    def check_groups(self, names: Sequence[str]) -> None:
        roster = self.roster()
        folded = {fold_name(tidy_name(name)) for name in names}
        if fold_name(roster.name) in folded:
            raise Refusal("name_taken", f"{roster.name!r} is the whole team; pick another name")
        if len(folded | set(map(fold_name, roster.groups))) > MAX_GROUPS:
            raise Refusal("too_many", f"a team may share {MAX_GROUPS} groups; empty one first")

    def change_group(self, name: str, add: Sequence[str], remove: Sequence[str]) -> None:
        self.check_groups([name])
        if not add and fold_name(name) not in map(fold_name, self.roster().groups):
            raise Refusal(
                "unknown_name", f"the team has no group {name!r}; see `waypost team status`"
            )
        roster = _regrouped(
            self.roster(), name, [*map(self.member, add)], [*map(self.member, remove)]
        )
        if roster != self.roster():
            self._publish(roster)

    def unconfirmed(self, key: str) -> Step | None:
        """The step that takes a member the roster, until their receipt comes."""
        copy = self._copy(key)
        return self._steps.get(copy["step"]) if copy and copy["known"] < copy["version"] else None

    def _publish(self, roster: Roster, *causes: int, known: Mapping[str, int] = {}) -> None:
        # After a recovery our roster may lack a removal. Until the owner has reviewed it, a change
        # that they did not make gets a low version, so that members keep the roster they have.
        is_unseen = causes and Switch.REVIEW in self._switches.on
        version = roster.version + 1 if is_unseen else self._next_version()
        event = self._team.adopt(replace(roster, version=version), *causes)
        for key in self._team.hubs():
            self._send_roster(key, event.seq, known.get(key))

    def _next_version(self) -> int:
        """Above any that members were sent in a time that this hub has lost."""
        return max(self.roster().version, current_era(self._record) * ERA_SPAN) + 1

    def _send_roster(self, key: str, cause: int, known: int | None = None) -> None:
        roster, copy = self.roster(), self._copy(key)
        if copy:
            self._channel.withdraw(copy["step"])
        if known is None:
            known = copy["known"] if copy else 0
        if step := self._channel.send([key], Message(Kind.ROSTER, roster.to_data(known)), cause):
            data = {"to": key, "step": step.id, "version": roster.version, "known": known}
            self._record.append(STREAM, "team.sent", OWNER.principal, data, causes=[cause])

    def _dismiss(self, key: str) -> None:
        if copy := self._copy(key):
            self._channel.withdraw(copy["step"])
        dismissal = Message(Kind.DISMISS, [self.roster().id, self._next_version()])
        self._channel.send([key], dismissal, self._record.length)

    def _copy(self, key: str) -> Any:
        return self._record.one("SELECT * FROM team_copies WHERE key = ?", key)

    def _leads(self, key: str) -> bool:
        return self._team.is_coordinator and key in self._team.current().members

    def catch_up(self, fact: facts.Received, event: Event) -> None:
        """Sends the roster again to a member who was away for longer than mail can wait."""
        step = self.unconfirmed(fact.sender) if self._leads(fact.sender) else None
        if step and not step.under_way:
            self._send_roster(fact.sender, event.seq)

    def hear_leave(self, sender: str, items: list[Any], cause: int) -> None:
        if not self._leads(sender):
            return
        roster = self.roster()
        joined_at = roster.members[sender].since
        match items:
            # If they have since joined again, and confirmed that roster, the leave is out of date.
            case [roster.id, int(version)] if version >= joined_at or self.unconfirmed(sender):
                self._channel.withdraw(self._copy(sender)["step"])
                self._publish(roster.without(sender), cause)

    def hear_resend(self, sender: str, items: list[Any], cause: int) -> None:
        if self._leads(sender) and items == [self.roster().id]:
            self._send_roster(sender, cause, known=0)


def _regrouped(
    roster: Roster, typed: str, add: Sequence[str], remove: Sequence[str] = ()
) -> Roster:
    name, *others = closest(typed, roster.groups, lambda each: [each]) or [tidy_name(typed)]
    if others:
        raise ambiguous(typed, [name, *others])
    if name not in roster.groups and len(roster.groups) >= MAX_GROUPS:
        return roster
    keys = tuple(
        key for key in dict.fromkeys([*roster.groups.get(name, ()), *add]) if key not in remove
    )
    return replace(roster, groups={**roster.groups, name: keys}).only(roster.members)
