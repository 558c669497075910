"""What a radio has to tell its owner. The stock app would show it, so it goes to the inbox."""

from hashlib import blake2b

from ....providers.contract.actions import Labels
from ....providers.contract.keys import Unopened
from ....providers.contract.texts import RadioNotice
from ...core import Core
from ...kernel.authority import DAY_S, OWNER, Limit
from ...mail.inbox import Letter
from ...mail.service import Mail

MAX_NOTICES_A_DAY = 20
MAX_UNOPENED_A_DAY = 3
"""Anyone can cause these, so they have a quota of their own."""


def file_notice(core: Core, notice: RadioNotice) -> None:
    """Strangers can provoke notices and put their names in them, so each comes once a day."""
    is_unopened = isinstance(notice, Unopened)
    alike = ("unopened", MAX_UNOPENED_A_DAY) if is_unopened else ("others", MAX_NOTICES_A_DAY)
    same = blake2b(notice.text.encode(), digest_size=8).hexdigest(), 1
    bounds = ((account, Limit(most, DAY_S)) for account, most in (same, alike))
    if core.ledger.admit(OWNER.principal, "radio notices", *bounds):
        event = core.record.append("links", "link.notice", OWNER.principal)
        letter = Letter("radio", notice.text, verified=False)
        core[Mail].inbox.add(letter, event.seq, Labels(frozenset(["radio:own"])))
