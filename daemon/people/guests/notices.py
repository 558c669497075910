"""What a radio has to tell its owner. The stock app would show it, so it goes to the inbox."""

from math import inf

from ....mesh import Recent
from ....providers.contract.actions import Labels
from ....providers.contract.keys import Unopened
from ....providers.contract.texts import RadioNotice
from ...kernel.authority import DAY_S, OWNER
from ...kernel.record import Record
from ...mail.inbox import Inbox, Letter

MAX_NOTICES_A_DAY = 20
MAX_UNOPENED_A_DAY = 3
"""Anyone can cause these, so they have a quota of their own."""
_KIND = "radio"


class _Quota:
    """Strangers can provoke notices and put their names in them, so each comes once a day."""

    def __init__(self, most_a_day: int) -> None:
        self._most_a_day = most_a_day
        self._filed_at: Recent[str, float] = Recent(most_a_day)

    def admits(self, text: str, now: float) -> bool:
        filed_at = self._filed_at.entries
        is_full = sum(at > now - DAY_S for at in filed_at.values()) >= self._most_a_day
        if is_admitted := not is_full and filed_at.get(text, -inf) <= now - DAY_S:
            self._filed_at.put(text, now)
        return is_admitted


class Notices:
    def __init__(self, record: Record, inbox: Inbox) -> None:
        self._record = record
        self._inbox = inbox
        self._own = _Quota(MAX_NOTICES_A_DAY)
        self._unopened = _Quota(MAX_UNOPENED_A_DAY)

    def hear(self, notice: RadioNotice) -> None:
        quota = self._unopened if isinstance(notice, Unopened) else self._own
        if quota.admits(notice.text, self._record.clock.now()):
            event = self._record.append("links", "link.notice", OWNER.principal)
            letter = Letter(_KIND, notice.text, verified=False)
            self._inbox.add(letter, event.seq, Labels(frozenset([f"{_KIND}:own"])))
