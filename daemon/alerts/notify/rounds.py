"""Shows each alert in every way that is set up, and again until it has done its job."""

import math
from typing import Any, NamedTuple

from ....mesh import EMERGENCY_ACCOUNT
from ....providers.contract.actions import Action, State
from ....providers.notifiers import SHOW, Showing, reaches_person
from ...core import Core
from ...kernel.authority import DAY_S, HOUR_S, OWNER, Limit
from ...kernel.executor import Origin, Step
from ...kernel.words.ids import new_id
from .alerts import Alert, Alerts, Rank
from .owner_radio import OwnerRadio

ORDINARY_ROUNDS = 5
"""For an alert that is not urgent, while no way of showing it works."""
_UNSURE_OPEN_S = DAY_S
_RESOURCE = "alerts"


class _Pace(NamedTuple):
    growth: int
    """Of the gap between rounds."""
    longest_gap_s: float
    last_after: float = math.inf
    """After this many rounds were delivered, the next is the last."""


_CALL = _Pace(growth=2, longest_gap_s=600.0)
_DOUBTFUL = _Pace(growth=2, longest_gap_s=HOUR_S, last_after=7)
_STRANGER = _Pace(growth=4, longest_gap_s=DAY_S, last_after=2)
_OTHER = _Pace(growth=2, longest_gap_s=HOUR_S)


def _pace(alert: Alert) -> _Pace:
    if alert.rank is Rank.CALL:
        return _DOUBTFUL if alert.is_unsure else _CALL
    return _STRANGER if alert.is_plea else _OTHER


def is_news(alert: Alert) -> bool:
    """The first round for a plea never waits, and is not counted against the hourly limit."""
    return alert.is_plea and not alert.rounds


class Rounds:
    """A round is one showing of an alert, with a step for each way of reaching the owner."""

    def __init__(self, core: Core, alerts: Alerts, radio: OwnerRadio) -> None:
        self._executor, self._ledger, self._clock = core.executor, core.ledger, core.clock
        self._alerts, self._radio = alerts, radio
        self._repeat_s = core.config.alerts.repeat_s
        self._limit = Limit(core.config.alerts.per_hour, HOUR_S)

    def outlets(self, is_urgent: bool = True) -> list[Action[Any]]:
        """The ways to show an alert. One that seldom reaches anyone is only for what is urgent."""
        providers = self._executor.catalogue.providers(SHOW).values()
        ready = (each for each in providers if not each.unavailable())
        return [each for each in ready if is_urgent or reaches_person(each)]

    def reaches_person(self) -> bool:
        return bool(self.outlets(is_urgent=False))

    def latest(self, alert: Alert) -> list[Step]:
        return [self._executor.steps.get(step_id) for step_id in alert.steps]

    def has_reached_radio(self, alert: Alert) -> bool:
        """Whether the owner's radio acknowledged it, alone or in a summary."""
        is_latest = self._radio.provider in self._takers(alert)
        return alert.reached_radio or is_latest or alert.id in self._radio.got_in_summary

    def wake_at(self) -> float | None:
        due = self._alerts.due_at() if self.outlets() else {}
        return min((max(at, self._affordable_at(rank)) for rank, at in due.items()), default=None)

    def affords(self, alert: Alert) -> bool:
        return is_news(alert) or self._clock.now() >= self._affordable_at(alert.rank)

    def was_cut_off(self, alert: Alert) -> bool:
        """Whether the node stopped while the latest round still waited for the radio."""
        return any(self._is_lost(step) for step in self.latest(alert))

    def is_done(self, alert: Alert) -> str | None:
        """Why an alert that nobody has acknowledged needs no further round."""
        if alert.is_unsure and self._clock.now() >= alert.at + _UNSURE_OPEN_S:
            return "it went unanswered for a day, and stays in the inbox"
        if alert.is_urgent:
            return None
        if took := self._takers(alert):
            return f"it went out through {' and '.join(took)}"
        if not self.reaches_person():
            return "there is no way to show it"
        return "no way of showing it worked" if alert.rounds >= ORDINARY_ROUNDS else None

    def show(self, alert: Alert, caller: str = "") -> None:
        """`caller` names an enrolled guest or a contact whose plea the owner has yet to hear of."""
        if not is_news(alert):
            self._ledger.spend(alert.payer, [(_RESOURCE, alert.rank.value, 1)], [alert.last_event])
        account = EMERGENCY_ACCOUNT if alert.is_plea else alert.payer
        args = Showing(
            alert=alert.id, text=alert.text, urgent=alert.is_urgent, account=account, caller=caller
        )
        reached_radio = self.has_reached_radio(alert)
        reaching = {each.provider for each in self.outlets(is_urgent=False)}
        deliveries = alert.deliveries + any(each in reaching for each in self._takers(alert))
        latest = {step.provider: step for step in self.latest(alert)}
        outlets = self.outlets(alert.is_urgent)
        steps = [self._through(each, args, alert, latest.get(each.provider)) for each in outlets]
        gap_s = self._gap_s(alert, deliveries)
        self._alerts.note_round(
            alert, [step.id for step in steps], gap_s, reached_radio, deliveries
        )

    def end(self, alert: Alert, reason: str) -> None:
        for step in self.latest(alert):
            if step.state is State.PENDING and step.provider == self._radio.provider:
                self._executor.stop(step, reason)
        self._alerts.end(alert, reason)

    def end_all_about(self, subject: str, reason: str) -> None:
        for alert in [each for each in self._alerts.open() if each.about == subject]:
            self.end(alert, reason)

    def _gap_s(self, alert: Alert, deliveries: int) -> float:
        pace = _pace(alert)
        if deliveries >= pace.last_after:
            return _UNSURE_OPEN_S  # It stays open to an `ack`, and is done when next due.
        grown_s = self._repeat_s * float(pace.growth ** min(alert.rounds, 10))
        return min(grown_s, max(self._repeat_s, pace.longest_gap_s))

    def _takers(self, alert: Alert) -> list[str]:
        """The providers that accepted the latest round."""
        return [s.provider for s in self.latest(alert) if s.state is State.PROVIDER_ACCEPTED]

    def _is_lost(self, step: Step) -> bool:
        is_queued = step.provider == self._radio.provider and step.state is State.PENDING
        return is_queued and step.id not in self._radio.waiting

    def _through(
        self, outlet: Action[Any], args: Showing, alert: Alert, former: Step | None
    ) -> Step:
        if former and self._is_lost(former):
            self._executor.stop(former, "the node stopped")
        elif former and former.id in self._radio.waiting:
            return former
        proposal = self._executor.catalogue.propose(OWNER, outlet, dict(args), Origin())
        return self._executor.enter(new_id(), proposal, [alert.last_event])

    def _affordable_at(self, rank: Rank) -> float:
        return self._ledger.within_at(_RESOURCE, rank.value, self._limit) or 0.0
