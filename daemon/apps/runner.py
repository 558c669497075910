"""Runs installed apps: keeps what they store, and puts what they propose to the gate."""

import logging
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import cbor2

from ... import microapps
from ...microapps import Outcome, Person, Proposal, Reading
from ...providers.contract.actions import UNLABELLED, Labels
from ...providers.contract.errors import Refusal
from ..core import Core
from ..kernel.authority import OWNER
from ..kernel.executor import Step
from ..kernel.executor.steps import UNSUCCESSFUL, Origin
from ..kernel.slices import Slices
from ..kernel.words.ids import new_id
from .bulk import BulkChanges, adopt
from .installed import App, Installed, Store, local_time
from .shelf import FEW
from .sync import Sync

MAX_CHANGE_BYTES = 12_000
"""Of one change to a shared record, which must fit a bundle."""
_RULES = "its rules"
_NOTIFY = "notify"
# As `app.ran` stores them.
_EVENT_NAMES = {
    microapps.Submit: "submit",
    microapps.Mail: "mail",
    microapps.Arrived: "arrived",
    microapps.Import: "import",
    microapps.Tick: "tick",
}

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
    """Gives an app an event and its data, and acts on the outcome."""

    def __init__(self, core: Core, installed: Installed, sync: Sync) -> None:
        self._record, self._executor = core.record, core.executor
        self._installed, self._sync = installed, sync
        self.bulk = BulkChanges(core.record)
        self.owner = Person(core.config.name)
        self.due: dict[str, float | None] = {}
        """By app, the date of its next `Tick`. One with no entry is due now."""

    def data(
        self, store: Store, queries: Container[str], utc_offset_s: int | None = None
    ) -> microapps.Data:
        """All that the app can see now. Later changes leave it as it is."""
        return microapps.Data(
            clock=local_time(self._record.clock, utc_offset_s),
            inputs=self._installed.inputs(store.app),
            readings=self.readings(store.app, queries),
            owner=self.owner.name,
            **_stored(store),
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

    def view(self, store: Store, guest: bool = False) -> microapps.View:
        data = self.data(store, store.app.manifest.queries)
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
        data = self.data(store, store.app.code.acts_on)
        outcome = _outcome(store.app, data, event, person or self.owner)
        origin = Origin(labels=labels(store.app, principal) | doubt)
        keep = partial(self._keep, store, outcome)
        return self._carry_out(store, event, outcome, keep, origin, principal, causes)

    def run_in_slices(
        self, store: Store, event: microapps.Event, person: Person | None = None
    ) -> Slices[Result]:
        """As `run` for the owner, where the records or the changes may be too many for a turn."""
        yield from store.load()
        result = yield from self._run_on_copy_if_large(store, event, person)
        if store.app.name in self._sync.retry_at and store.app.name not in self._sync.held_up:
            yield from self._sync.send_all(store)
            result.unshared = self._sync.held_up.get(store.app.name, "")
        yield from self.bulk.erase_spare()
        return result

    def _run_on_copy_if_large(
        self, store: Store, event: microapps.Event, person: Person | None
    ) -> Slices[Result]:
        rows = len(event.rows) if isinstance(event, microapps.Import) else 0
        if rows <= FEW and not store.is_large:
            return self.run(store, event, person)
        data, writes = self.data(store, store.app.code.acts_on), store.shelves.writes

        def try_out(copy: Store) -> tuple[Outcome, Mapping[str, object]]:
            seen = replace(data, **_stored(copy))
            outcome = _outcome(store.app, seen, event, person or self.owner)
            self._keep(copy, outcome, ())
            return outcome, seen.memory

        def keep(causes: Sequence[int]) -> None:
            # A record that was changed meanwhile takes this run's change on top of that.
            if any((clashes := adopt(store, copy, causes)).values()):
                again = [each for each in outcome.changes if each.id in clashes[each.records]]
                self._keep(store, replace(outcome, changes=again), causes)

        (outcome, remembered), copy = yield from self.bulk.prepare(store, try_out)
        is_outdated = store.shelves.writes != writes
        if is_outdated and len(outcome.changes) <= FEW:
            return self.run(store, event, person)
        outcome.memory = _merged(remembered, outcome.memory, store.note("memory"))
        result = self._carry_out(store, event, outcome, keep, Origin(labels=labels(store.app)))
        if is_outdated:  # Its rules have yet to see both changes together.
            self.due.pop(store.app.name)
        return result

    def _carry_out(
        self,
        store: Store,
        event: microapps.Event,
        outcome: Outcome,
        keep_changes: Callable[[Sequence[int]], None],
        origin: Origin,
        principal: str = OWNER.principal,
        causes: Sequence[int] = (),
    ) -> Result:
        app = store.app
        self.due[app.name] = outcome.wake_at
        notes = {"state": store.note("state") | outcome.state, "memory": outcome.memory}
        is_noted = all(store.note(kind) == note for kind, note in notes.items())
        result = Result(len(outcome.changes) + len(outcome.state), outcome.replies)
        if is_noted and not (outcome.changes or outcome.proposals):
            return result
        data = {"on": _EVENT_NAMES[type(event)], "changes": len(outcome.changes)}
        ran = [
            self._record.append(f"run:{app.name}", "app.ran", principal, data, causes=causes).seq
        ]
        store.notes.put({kind: note or None for kind, note in notes.items()}, ran)
        keep_changes(ran)
        for proposal in outcome.proposals:
            self._propose(app, proposal, origin, ran, result)
        self._sync.send(store, ran)
        why = self._sync.held_up.get(app.name)
        if why and any(each.id in store.unsent[each.records].items for each in outcome.changes):
            result.unshared = why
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


def _stored(store: Store) -> dict[str, Any]:
    """The fields of `microapps.Data` that the store holds."""
    return {
        "records": store.records(),
        "state": store.note("state"),
        "memory": store.note("memory"),
    }


def _outcome(app: App, data: microapps.Data, event: microapps.Event, person: Person) -> Outcome:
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


def _merged(
    before: Mapping[str, Any], ours: Mapping[str, Any], theirs: Mapping[str, Any]
) -> dict[str, Any]:
    """Two runs' memories that began as one. Ours wins for a rule whose memory it changed."""
    changed = {key: ours.get(key) for key in {*before, *ours} if ours.get(key) != before.get(key)}
    return {key: value for key, value in {**theirs, **changed}.items() if value is not None}


def labels(app: App, principal: str = OWNER.principal) -> Labels:
    """Other people's words stay marked as theirs, for any agent that reads what the app wrote."""
    authority, manifest = app.authority, app.manifest
    keeps_mail = authority.hears_mail and (manifest.records or manifest.state)
    is_open = app.package or authority.shares or authority.guest_forms or authority.queries
    authors = {principal, *[app.stream] * bool(is_open or keeps_mail)}
    return Labels(frozenset(authors - {OWNER.principal}))
