"""Runs installed apps: keeps what they store, and puts what they propose to the gate."""

import logging
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

import cbor2

from ... import microapps
from ...microapps import Outcome, Person, Proposal, Reading
from ...providers.contract.actions import UNLABELLED, Labels
from ...providers.contract.errors import Refusal
from ..kernel.authority import OWNER
from ..kernel.executor import Executor, Step
from ..kernel.executor.steps import UNSUCCESSFUL, Origin
from ..kernel.record import Record
from ..kernel.words.ids import new_id
from .installed import App, Installed, Store, local_time
from .sync import Sync

MAX_CHANGE_BYTES = 12_000
"""Of one change to a shared record, which must fit a bundle."""
_RULES = "its rules"
_NOTIFY = "notify"

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Result:
    changed: int = 0
    replies: Sequence[str] = ()
    steps: list[Step] = field(default_factory=list)
    refusals: dict[str, Refusal] = field(default_factory=dict)
    """By the action that did not run."""
    unshared: str = ""
    """Why its changes have not gone to the other nodes yet, if they have not."""


class Runner:
    def __init__(
        self, record: Record, own_name: str, executor: Executor, installed: Installed, sync: Sync
    ) -> None:
        self._record = record
        self._executor = executor
        self._installed = installed
        self._sync = sync
        self.owner = Person(own_name)
        self.due: dict[str, float | None] = {}
        """By app, the date of its next `Tick`. One that is lacking has not run since it began."""

    def _data(
        self, store: Store, names: Container[str], utc_offset_s: int | None = None
    ) -> microapps.Data:
        inputs = self._installed.inputs(store.app)
        return microapps.Data(
            clock=local_time(self._record.clock, utc_offset_s),
            inputs=inputs,
            state=store.note("state"),
            records=store.records(),
            readings=self.readings(store.app, names),
            memory=store.note("memory"),
            owner=self.owner.name,
        )

    def readings(self, app: App, names: Container[str]) -> dict[str, Reading]:
        catalogue, readings = self._executor.catalogue, {}
        for name, (query, fields) in app.code.sources(app.inputs).items():
            if name not in names:
                continue
            if query not in catalogue.queries or set(fields) - {*catalogue.queries[query].fields}:
                readings[name] = Reading(state="error")
            elif (rows := catalogue.read(app.actor, query, fields)) is not None:
                is_partial = catalogue.queries[query].is_partial()
                readings[name] = Reading(rows, "partial" if is_partial else "ready")
        return readings

    def view(
        self, store: Store, guest: bool = False, utc_offset_s: int | None = None
    ) -> microapps.View:
        data = self._data(store, store.app.manifest.queries, utc_offset_s)
        return microapps.build_view(store.app.code, data, guest=guest)

    def run(
        self,
        store: Store,
        event: microapps.Event,
        person: Person | None = None,
        principal: str = OWNER.principal,
        causes: Sequence[int] = (),
        doubt: Labels = UNLABELLED,
    ) -> Result:
        """`principal` set it off. A `Refusal` means that nothing was stored or proposed."""
        app = store.app
        outcome = self._outcome(store, event, person or self.owner)
        self.due[app.name] = outcome.wake_at
        notes = {"state": store.note("state") | outcome.state, "memory": outcome.memory}
        is_noted = all(store.note(kind) == note for kind, note in notes.items())
        result = Result(len(outcome.changes) + len(outcome.state), outcome.replies)
        if is_noted and not (outcome.changes or outcome.proposals):
            return result
        data = {"on": type(event).__name__.lower(), "changes": len(outcome.changes)}
        ran = [
            self._record.append(f"run:{app.name}", "app.ran", principal, data, causes=causes).seq
        ]
        store.notes.put({kind: note or None for kind, note in notes.items()}, ran)
        self._keep(store, outcome, ran)
        origin = Origin(labels=labels(app, principal) | doubt)
        for proposal in outcome.proposals:
            self._propose(app, proposal, origin, ran, result)
        self._sync.send(store, ran)
        if any(change.id in store.unsent[change.records].items for change in outcome.changes):
            result.unshared = self._sync.held_up.get(app.name, "")
        return result

    def run_unattended(
        self,
        store: Store,
        event: microapps.Event,
        person: Person | None = None,
        principal: str = OWNER.principal,
        causes: Sequence[int] = (),
        doubt: Labels = UNLABELLED,
    ) -> None:
        try:
            self.report(store, self.run(store, event, person, principal, causes, doubt))
        except Refusal as refusal:
            if isinstance(event, microapps.Tick):
                self.due[store.app.name] = None
            self._note_problems(store, {_RULES: str(refusal)})

    def report(self, store: Store, result: Result) -> None:
        """For a run that the owner did not see: an alarm must never fail in silence."""
        mended = dict.fromkeys(step.action for step in result.steps)
        mended |= {_RULES: None} if result.changed or result.steps else {}
        self._note_problems(store, mended | {k: str(why) for k, why in result.refusals.items()})

    def _note_problems(self, store: Store, found: Mapping[str, str | None]) -> None:
        """The owner is told of each once, until it has worked again."""
        known = store.note("problems")
        new = {what: why for what, why in found.items() if why and what not in known}
        lasting = {what: why for what, why in known.items() if found.get(what, why)}
        store.notes.put({"problems": lasting | new or None}, ())
        for what, why in new.items():
            text = f"The app {store.app.name} could not run {what}: {why}"
            self._executor.submit(OWNER, _NOTIFY, {"text": text}, Origin(labels=labels(store.app)))

    def _outcome(self, store: Store, event: microapps.Event, person: Person) -> Outcome:
        app, data = store.app, self._data(store, store.app.code.acts_on)
        try:
            outcome = microapps.run(app.code, data, event, person, new_id())
        except Refusal:
            raise
        except Exception as error:  # A run is pure, so a fault in one app need not stop the mail.
            log.exception("the app %s failed", app.name)
            raise Refusal("app_failed", f"{app.name} failed; see the daemon's log") from error
        shared = {share.records for share in app.authority.shares}
        for change in outcome.changes:
            if change.records in shared and len(cbor2.dumps(change.values)) > MAX_CHANGE_BYTES:
                problem = f"a shared record may take {MAX_CHANGE_BYTES} bytes; shorten its text"
                raise Refusal("too_long", problem)
        return outcome

    def _keep(self, store: Store, outcome: Outcome, causes: Sequence[int]) -> None:
        for name in dict.fromkeys(change.records for change in outcome.changes):
            table = store.table(name)
            stamped = table.stamped(
                (c for c in outcome.changes if c.records == name), self._sync.node
            )
            edits = [edit._replace(is_added=(name, edit.id) in outcome.added) for edit in stamped]
            self._sync.queue(store, name, table.merge(edits, causes), causes)

    def _propose(
        self, app: App, proposal: Proposal, origin: Origin, causes: Sequence[int], result: Result
    ) -> None:
        catalogue = self._executor.catalogue
        try:
            judged = catalogue.consider(app.actor, proposal.action, proposal.args, origin)
        except Refusal as refusal:
            result.refusals[proposal.action] = refusal
            return
        step = self._executor.enter(new_id(), judged, causes)
        if step.state in UNSUCCESSFUL:
            result.refusals[step.action] = Refusal(step.failure or step.state, step.reason)
        else:
            result.steps.append(step)


def labels(app: App, principal: str = OWNER.principal) -> Labels:
    """Other people's words stay marked as theirs, for any agent that reads what the app wrote."""
    authority, manifest = app.authority, app.manifest
    keeps_mail = authority.hears_mail and (manifest.records or manifest.state)
    is_open = app.package or authority.shares or authority.guest_forms or authority.queries
    authors = {principal, *[app.stream] * bool(is_open or keeps_mail)}
    return Labels(frozenset(authors - {OWNER.principal}))
