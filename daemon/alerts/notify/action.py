"""The action by which anyone who is granted it gets the owner's attention."""

from pydantic import Field

from ....providers.contract.actions import Arguments, Binding, LocalAction, Outcome, Permit, State
from ...core import Core
from ...kernel.authority import OWNER, Actor
from ...kernel.words.texts import check_text
from ...mail.inbox import Letter
from ...mail.service import Mail
from .alerts import Alerts, Rank
from .rounds import Rounds

MAX_TEXT_BYTES = 4096
LETTER_KIND = "alert"


class Notice(Arguments):
    text: str = Field(description="what to tell the owner")
    urgent: bool = Field(default=False, description="whether to repeat it until acknowledged")


class Notify(LocalAction[Notice]):
    name = "notify"
    summary = "Alert the owner of this node"
    provider = "alerts"
    arguments = Notice

    def __init__(self, core: Core, alerts: Alerts, rounds: Rounds) -> None:
        self._book, self._inbox = core[Mail].book, core[Mail].inbox
        self._steps, self._alerts, self._rounds = core.executor.steps, alerts, rounds

    def bind(self, args: Notice) -> Binding[Notice]:
        check_text(args.text, MAX_TEXT_BYTES)
        return Binding(args)

    def describe(self, args: Notice) -> str:
        return f'Alert you{", until you acknowledge it" if args.urgent else ""}: "{args.text}"'

    def perform(self, permit: Permit, args: Notice) -> Outcome:
        text, payer = args.text, permit.principal
        if payer != OWNER.principal:  # So that nobody's words can pass for the node's own.
            text = f"{self._book.actor_label(Actor(payer))} says: {text}"
        labels = self._steps.get(permit.step_id).text_labels
        self._inbox.add(Letter(LETTER_KIND, text), permit.event, labels)
        if not self._rounds.outlets(args.urgent):
            return Outcome(
                State.COMMITTED, "in the inbox, since no other way to alert you is set up"
            )
        rank = Rank.URGENT if args.urgent else Rank.ORDINARY
        if alert_id := self._alerts.add(text, rank, permit.event, payer=payer):
            return Outcome(State.COMMITTED, f"in the inbox, and raised as the alert {alert_id}")
        return Outcome(State.COMMITTED, "in the inbox only, since too many alerts are open")
