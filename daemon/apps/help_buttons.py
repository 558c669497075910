"""Calls for help from an app's buttons. They are the presser's own, so no app can hold one up."""

from typing import NamedTuple

from ...mesh.distress import MAX_DISTRESS_TEXT_BYTES
from ...providers.contract.errors import Refusal
from ..kernel.authority import OWNER, Actor
from ..kernel.executor import Executor, Step
from ..kernel.words.rescue import NO_SERVICE
from ..kernel.words.texts import shortened
from ..mail.address_book import AddressBook
from .installed import Installed, Store

CALL, STAND_DOWN = "emergency.call", "emergency.stand_down"


class Answer(NamedTuple):
    text: str
    steps: list[Step]
    has_failed: bool = False


class HelpButtons:
    def __init__(self, executor: Executor, book: AddressBook, installed: Installed) -> None:
        self._executor = executor
        self._book = book
        self._installed = installed

    def call(self, store: Store, actor: Actor, words: str) -> Answer:
        """If it cannot leave this node, whoever watches over the node is alerted."""
        text = shortened(words, MAX_DISTRESS_TEXT_BYTES)
        try:
            step = self._submit(actor, CALL, text=text, to=self._team(store))
        except Refusal as refusal:
            notice = f"A call for help from {store.app.name} went to no other node: {words}"
            self._executor.submit(OWNER, "notify", {"text": notice, "urgent": True})
            failure = f"Nobody was called ({refusal}). Only this node's owner is alerted."
            return Answer(f"{failure} {NO_SERVICE}", [], has_failed=True)
        calls = store.note("calls") | {step.id: str(actor)}
        store.notes.put({"calls": calls}, [step.last_event])
        calling = f"Calling {step.args['to']} for help. Nobody has seen it yet."
        return Answer(f"{calling} {NO_SERVICE}", [step])

    def stand_down(self, store: Store, actor: Actor) -> Answer:
        """Ends the calls that this person made through this app, and no others."""
        calls, steps = store.note("calls"), []
        for call_id in [each for each, who in calls.items() if who == str(actor)]:
            try:
                steps.append(self._submit(actor, STAND_DOWN, id=call_id))
            except Refusal as refusal:
                if refusal.code not in ("too_late", "unknown_id"):
                    return Answer(f"Your call still stands ({refusal}).", steps, has_failed=True)
            del calls[call_id]
            store.notes.put({"calls": dict(calls) or None}, ())
        if not steps:
            return Answer("No call of yours from this app is open.", [])
        return Answer("Your call is stood down, and those whom you called are being told.", steps)

    def _submit(self, actor: Actor, action: str, **args: str) -> Step:
        """Raises `Refusal` unless it ran."""
        step = self._executor.submit(actor, action, args)
        if step.held:
            raise Refusal("held", f"it awaits approval: {step.reason}")
        if not step.started or step.failure:
            raise Refusal(step.failure or step.state, step.reason)
        return step

    def _team(self, store: Store) -> str:
        """Whom the app shares its records with. Empty, for all contacts, if none is left."""
        app = store.app
        if not app.authority.shares:
            return ""
        key = app.manifest.records[app.authority.shares[0].records].share
        try:
            return self._book.resolve(str(self._installed.inputs(app)[str(key)])).label
        except Refusal:
            return ""
