"""What a radio has to tell its owner. The stock app would show it, so it goes to the inbox."""

from math import inf

from ...mesh import Recent
from ...providers.contract.actions import Labels
from ...providers.contract.texts import RadioNotice
from ..authority import DAY_S, OWNER
from ..mail.inbox import Inbox, Letter
from ..record import Record

MAX_NOTICES_A_DAY = 20
_KIND = "radio"


class Notices:
    def __init__(self, record: Record, inbox: Inbox) -> None:
        self._record = record
        self._inbox = inbox
        self._filed_at: Recent[str, float] = Recent(MAX_NOTICES_A_DAY)

    def hear(self, notice: RadioNotice) -> None:
        """Strangers can provoke these and put their names in them, so each comes once a day."""
        now, filed_at = self._record.clock.now(), self._filed_at.entries
        is_full = sum(at > now - DAY_S for at in filed_at.values()) >= MAX_NOTICES_A_DAY
        if not is_full and filed_at.get(notice.text, -inf) <= now - DAY_S:
            self._filed_at.put(notice.text, now)
            event = self._record.append("links", "link.notice", OWNER.principal)
            letter = Letter(_KIND, notice.text, verified=False)
            self._inbox.add(letter, event.seq, Labels(frozenset([f"{_KIND}:own"])))
