"""Makes a node safe to run after it has lost part of its past, however that came about.

Sealed mail needs nothing: a retry sends the same bytes, which its recipient knows for a repeat.
"""

import secrets

from ....providers.contract.actions import Labels, State
from ...alerts.notify.action import LETTER_KIND
from ...alerts.notify.alerts import Alerts, Rank
from ...alerts.notify.occasions import ABOUT_REVIEW
from ...alerts.service import Alerting
from ...core import Core
from ...kernel.authority import Switch
from ...kernel.authority.gaps import Loss, current_era, note_recovery
from ...kernel.executor.jobs import ACTIVE
from ...mail.inbox import Letter
from ...mail.service import Mail
from ...people.service import People
from .hindsight import Hindsight
from .swap import News

# Two blank machines may restore one backup, so each takes a random step to an era of its own.
# The least step leaves room for 256 million messages to a contact in the era before.
_ERA_STEPS = range(256, 1 << 15)
_MAX_LISTED = 20
_UNKNOWN = "this node then lost part of its record, so it may have run; it is not tried again"
_REVIEW = (
    "A key, guest, token or grant that you withdrew in the lost time may be back. Mail and calls "
    "for help go on, but tokens and phones are shut out, and agents, apps and peers wait for you. "
    "Check `waypost contact list`, `guest list`, `token list` and `grants`; "
    "then run `waypost recovery accept`."
)


def resume(core: Core, news: News, hindsight: Hindsight, kept: str) -> str:
    """For a core with no links, whose files are not yet in place. Returns the owner's notice."""
    with core.turn():
        core.clock.not_before(hindsight.clock())
        era = max(current_era(core.record), hindsight.era())
        if news.loss is not Loss.NOTHING:
            era += secrets.choice(_ERA_STEPS)
        withdrawals = [*hindsight.withdrawals(core)]
        account = _account(news, [words for words, _ in withdrawals], kept)
        event = note_recovery(core.record, era, news.cause, news.loss, kept, account)
        core.apply_grants()
        hindsight.charge_again(core)
        for _, withdraw_again in withdrawals:
            withdraw_again()
        if news.loss is Loss.PAST:
            core.gate.switches.set(Switch.REVIEW, True)
            core[People].admission.withdraw()
        if news.loss is not Loss.NOTHING:
            _write_off(core)
    # That turn let schedules and apps catch up with the date, and start work that may have run.
    with core.turn():
        if news.loss is Loss.PAST:
            _write_off(core)
        core[Mail].inbox.add(Letter(LETTER_KIND, account), event.seq, Labels())
        # It is due once the daemon runs, with its ways of showing it.
        brief = f"{news.text.partition('. ')[0].rstrip('.')}. See `waypost recovery`."
        about = ABOUT_REVIEW if news.loss is Loss.PAST else ""
        Alerts(core.record).add(brief, Rank.ORDINARY, event.seq, about, after_s=1)
    core.wake_at()  # If this fails, so would every turn.
    return account


def _write_off(core: Core) -> None:
    """Ends all work that was unfinished. None of it is undone, since it may have gone well."""
    executor = core.executor
    executor.errands.give_up("this node lost part of its record")
    for step in executor.steps.held():
        executor.end(step, State.CANCELLED, f"it was held, and {_UNKNOWN}")
    for job in core.jobs.active(*ACTIVE):
        core.jobs.write_off(job, f"it was unfinished, and {_UNKNOWN}")
    for alert in core[Alerting].notifier.open():
        if not alert.is_urgent:
            core[Alerting].notifier.rounds.end(alert, "it may have been shown already")


def _account(news: News, withdrawn: list[str], kept: str) -> str:
    sentences = [news.text]
    if kept:
        sentences.append(f"The files that were replaced are in {kept}, in the node's home.")
    if withdrawn:
        more = f", and {len(withdrawn) - _MAX_LISTED} more" * (len(withdrawn) > _MAX_LISTED)
        sentences.append(f"As in them, {', '.join(withdrawn[:_MAX_LISTED])}{more}.")
    return " ".join(sentences + [_REVIEW] * (news.loss is Loss.PAST))
