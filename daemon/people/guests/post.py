"""The part of `message.send` that no seal protects: to guests, and from them to the owner."""

from collections.abc import Sequence
from dataclasses import replace

from ....mesh import EMERGENCY_ACCOUNT
from ....providers.contract.actions import Labels, Outcome, Permit, State
from ....providers.contract.errors import Failure, Refusal
from ...core import Core
from ...kernel.authority import DAY_S, HOUR_S, OWNER, Actor
from ...kernel.executor import Step
from ...kernel.record import Event
from ...kernel.words.ids import new_id
from ...kernel.words.texts import shortened
from ...mail.actions import SendMessage
from ...mail.address_book import Addressee
from ...mail.contacts import GUEST
from ...mail.inbox import Letter
from ...mail.service import Mail
from .delivery import MAX_WAITING, Delivery
from .hubs import MAX_LETTER_BYTES
from .mailbox import Ending, GuestLetter, Mailbox, Sort, endings
from .roster import GuestRoster

MAX_WAITING_FOR_ONE = 50
MAX_FROM_STRANGERS_FOR_ONE = 5
MAX_FROM_STRANGERS = 200
_QUOTED_BYTES = 30
_TO_OWNER = "guest_mail.for_owner"
_TOLD = "guest_mail.told"

_ANSWER_LIFE_S = 3 * HOUR_S
"""Long enough to outlast a duty cycle that a crowd has used up."""


class GuestPost:
    max_text_bytes = MAX_LETTER_BYTES

    def __init__(
        self, core: Core, roster: GuestRoster, mailbox: Mailbox, delivery: Delivery
    ) -> None:
        self._record, self._own_name = core.record, core.config.name
        self._book, self._inbox = core[Mail].book, core[Mail].inbox
        self._roster, self._mailbox, self._delivery = roster, mailbox, delivery

    def check_room(self, permit: Permit, to: Addressee) -> None:
        count, strangers = self._mailbox.count_waiting, f"sort = {Sort.STRANGERS_MAIL}"
        is_stranger = self._roster.is_stranger(permit.principal)
        for guest in to.guests:
            is_full = count() >= MAX_WAITING or count("guest = ?", guest) >= MAX_WAITING_FOR_ONE
            is_full |= is_stranger and (
                count(strangers) >= MAX_FROM_STRANGERS
                or count(f"{strangers} AND guest = ?", guest) >= MAX_FROM_STRANGERS_FOR_ONE
            )
            if is_full:
                name = self._roster.label(guest)
                raise Refusal(Failure.QUOTA, f"too much mail waits for {name}; try again later")

    def accept(
        self, permit: Permit, to: Addressee, text: str, ttl_s: float, may_share: bool
    ) -> None:
        sender, now = permit.principal, self._record.clock.now()
        author, group = self._author(sender), to.label if to.is_group else None
        for guest in (each for each in to.guests if each != sender or not group):
            letter = GuestLetter(
                id=permit.step_id,
                guest=guest,
                sort=Sort.STRANGERS_MAIL if self._roster.is_stranger(sender) else Sort.MAIL,
                author=f"{author} to {group}" if group else author,
                text=text,
                payer=sender,
                written_at=now,
                expires_at=now + ttl_s,
                may_share=may_share,
            )
            self._delivery.hold(letter, permit.event)
        # A hub's groups list only the others, yet a guest who writes to one means its owner too.
        if to.is_owner or (group and sender.startswith(GUEST)):
            event = self._record.append(permit.step_id, _TO_OWNER, sender, causes=[permit.event])
            title = self._roster.title(sender) if sender.startswith(GUEST) else author
            arrived = Letter(
                "mail",
                text,
                written_at=self._record.clock.wall(),
                group=group,
                author=title,
                verified=not self._roster.is_stranger(sender),
            )
            self._inbox.add(arrived, event.seq, Labels(frozenset([sender])))

    def waiting(self, step_id: str) -> list[str]:
        return [letter.guest for letter in self._mailbox.waiting("id = ?", step_id)]

    def withdraw(self, step_id: str) -> None:
        for letter in self._mailbox.waiting("id = ?", step_id):
            self._delivery.withdraw(letter)

    def fates(self, history: Sequence[Event]) -> dict[str, Outcome]:
        fates = {guest: self._fate(guest, ending) for guest, ending in endings(history).items()}
        if any(event.kind == _TO_OWNER for event in history):
            fates[OWNER.principal] = Outcome(State.DELIVERED, f"it is in {self._own_name}'s inbox")
        return fates

    def tell(self, guest: str, text: str, cause: int, is_urgent: bool = False) -> None:
        """A notice from the hub itself, which waits for the guest as mail does."""
        if not (self._roster.is_blocked(guest) or (is_urgent and self._waits_already(guest, text))):
            self._delivery.hold(self._notice(guest, text, is_urgent), cause)

    def answer(self, guest: str, text: str) -> None:
        """The answer to a plea. It waits on disk, but briefly, and no other hub gets a copy."""
        if self._waits_already(guest, text):
            return
        for outdated in self._urgent(guest):
            if not outdated.author:  # Only answers have no author.
                self._delivery.withdraw(outdated)
        notice = self._notice(guest, text, is_urgent=True)
        expires_at = notice.written_at + _ANSWER_LIFE_S
        answer = replace(notice, author="", may_share=False, expires_at=expires_at)
        self._delivery.hold(answer, self._record.length)

    def _urgent(self, guest: str) -> list[GuestLetter]:
        return self._mailbox.waiting("(guest, sort) = (?, ?)", guest, Sort.URGENT)

    def _waits_already(self, guest: str, text: str) -> bool:
        """Whether it is the last urgent text that waits for them. A copy would only use air."""
        waiting = self._urgent(guest)
        return bool(waiting) and waiting[-1].text == text

    def _notice(self, guest: str, text: str, is_urgent: bool) -> GuestLetter:
        now = self._record.clock.now()
        return GuestLetter(
            id=new_id(),
            guest=guest,
            sort=Sort.URGENT if is_urgent else Sort.NOTICE,
            author=self._own_name,
            text=text,
            payer=EMERGENCY_ACCOUNT if is_urgent else guest,
            written_at=now,
            expires_at=now + DAY_S,
        )

    def tell_sender(self, step: Step, states: list[State]) -> None:
        """Tells a guest how their message ended, and again if a late report changes that."""
        if not step.actor.principal.startswith(GUEST) or step.action != SendMessage.name:
            return
        arrived = sum(state in (State.DELIVERED, State.PROVIDER_ACCEPTED) for state in states)
        told = [each.data["arrived"] for each in self._record.stream(step.id) if each.kind == _TOLD]
        if {State.PENDING, State.RELAY_CUSTODY} & set(states) or arrived in told:
            return
        data = {"arrived": arrived}
        event = self._record.append(step.id, _TOLD, step.actor.principal, data)
        self.tell(step.actor.principal, _verdict(step, arrived, states), event.seq)

    def _author(self, principal: str) -> str:
        if principal == OWNER.principal:
            return self._own_name
        if self._roster.is_stranger(principal):
            return self._roster.title(principal)
        return self._book.actor_label(Actor(principal))

    def _fate(self, guest: str, ending: Event | None) -> Outcome:
        name = self._roster.label(guest)
        if ending is None:
            why = self._delivery.why_waiting(guest)
            return Outcome(State.PENDING, f"kept for {name}, where hubs can read it: {why}")
        if ending.data["ending"] == Ending.HANDED:
            hub = self._book.contacts.label(by) if (by := ending.data["by"]) else "this hub"
            return Outcome(
                State.PROVIDER_ACCEPTED,
                f"{name}'s radio acknowledged it to {hub}; a radio's ACK is weaker than a receipt, "
                "and a guest can give no more",
            )
        if ending.data["ending"] == Ending.LAPSED:
            return Outcome(State.EXPIRED, f"no hub reported an ACK from {name}'s radio in time")
        return Outcome(State.CANCELLED, f"withdrawn from {name}, or they are no longer a guest")


def _verdict(step: Step, arrived: int, states: list[State]) -> str:
    quote, to = f'"{shortened(step.args["text"], _QUOTED_BYTES)}"', step.args["to"]
    if not arrived:
        return f"{quote} is not known to have reached {to}, and is no longer being tried."
    if states[1:]:
        return f"{quote} reached {arrived} of the {len(states)} radios in {to}."
    if states == [State.DELIVERED]:
        return f"{quote} is in {to}'s inbox."
    return f"{to}'s radio got {quote}. It may not have been read."
