"""Standing orders to instances. Nothing polls: each waits for its date, a letter or a reading.

An order and the note that it was given share one transaction, so a crash neither loses nor repeats
a run. While a wake's last run still waits for the model, it gives no other.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import cbor2
from pydantic import BaseModel, ConfigDict

from ....providers.contract.actions import UNLABELLED, Labels
from ....providers.contract.errors import Failure, Refusal
from ...core import Core
from ...kernel.authority import DAY_S, OWNER
from ...kernel.authority.gaps import precedes_gap
from ...kernel.executor import Job, JobState
from ...kernel.executor.jobs import ACTIVE
from ...kernel.executor.reading import TEXT
from ...kernel.words.ids import new_id
from ...mail.inbox import Letter
from ...mail.reading import ReadMail
from ...mail.service import Mail
from ...sensors.definition import sensor_key
from ...sensors.reading import fresh_reading
from ...sensors.service import Sensing
from .instances import Instance
from .occasions import LATE_S, NewMail, Occasion, Schedule, SensorChange
from .runs import Runs, RunState

MAX_WAKES = 16
"""Of one instance."""

_MAIL = "mail"
_UNDERTAKEN = (JobState.QUEUED, JobState.THINKING, JobState.PAUSED)


class Order(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)
    on: Occasion
    text: str
    input: dict[str, Any]
    tell: bool
    """Whether what each run finds goes into the owner's inbox."""


@dataclass(frozen=True, slots=True)
class Wake:
    id: str
    instance: str
    order: Order
    due: float | None = None
    """A date: a schedule's next, or the end of a sensor's gap."""
    run: str | None = None
    mark: Any = None
    """How far it has got: the last letter, or what a reading is compared with."""
    problem: str = ""

    @property
    def topic(self) -> str | None:
        on = self.order.on
        if isinstance(on, SensorChange):
            return _topic_of(sensor_key(on.sensor))
        return _MAIL if isinstance(on, NewMail) else None


class Wakes:
    """Orders a run for each wake whose date has come, or whose topic has news in the feed."""

    def __init__(self, core: Core, runs: Runs) -> None:
        self._record, self._clock, self._jobs, self._runs = core.record, core.clock, core.jobs, runs
        self._inbox, self._sensors = core[Mail].inbox, core[Sensing].sensors
        self._feed = core[Mail].feed.follow()
        self._stirred = {topic for (topic,) in core.record.rows("SELECT topic FROM wakes") if topic}
        """The topics whose wakes are to be looked at."""
        self._held_up: set[str] = set()
        """Those with a wake that waits for a run to end."""
        self._passed_over: dict[str, int] = {}
        """By wake, the last letter that was not for it. It only saves looking again."""
        self._read_dates()
        core.jobs.on_change.append(self._notice)
        runs.instances.on_delete.append(self._remove_all)

    def of(self, instance: Instance) -> list[Wake]:
        return list(self._select("instance = ? ORDER BY rowid", instance.id))

    def add(self, instance: Instance, order: Order) -> Wake:
        if len(self.of(instance)) >= MAX_WAKES:
            raise Refusal(Failure.QUOTA, f"an instance may have {MAX_WAKES} wakes; remove one")
        on = order.on
        self._runs.check(instance, order.text, order.input, is_more_to_come=on.kind != "schedule")
        due = on.next_after(self._clock.wall()) if isinstance(on, Schedule) else None
        mark = self._record.length if isinstance(on, NewMail) else None
        wake = Wake(new_id(), instance.id, order, due, mark=mark)
        data, wording = {"instance": instance.id, "topic": wake.topic}, order.model_dump_json()
        self._record.append(
            wake.id, "wake.set", OWNER.principal, data, blobs={"order": wording.encode()}
        )
        self._save(wake)
        self._stirred |= {wake.topic} if wake.topic else set()
        return wake

    def remove(self, wake: Wake) -> None:
        blobs = self._record.one("SELECT wording, progress FROM wakes WHERE id = ?", wake.id)
        self._record.append(wake.id, "wake.removed", OWNER.principal, erases=[*blobs])
        self._read_dates()

    def wake_at(self) -> float | None:
        if self._stirred or self._feed.waiting.letters:
            return self._clock.now()
        return None if self._first_due is None else self._clock.at(self._first_due)

    def advance(self) -> None:
        wall = self._clock.wall()
        # A date that was wrong by years must not keep a schedule waiting that long.
        if self._clock.trusted and self._last_set > wall + DAY_S:
            for wake in self._select("due IS NOT NULL AND since > ?", wall + DAY_S):
                on = wake.order.on
                due = on.next_after(wall) if isinstance(on, Schedule) else wall
                self._save(replace(wake, due=due))
        if self._first_due is not None and self._first_due <= wall:
            for wake in self._select("due <= ? ORDER BY due", wall):
                self._look(wake)
        while topic := self._next_topic():
            for wake in self._select("topic = ? AND due IS NULL", topic):
                self._look(wake)

    def _next_topic(self) -> str | None:
        """The feed is read each time, since a run that a wake orders may add a letter."""
        arrivals = self._feed.take()
        self._stirred.update([_MAIL] if arrivals.letters else (), map(_topic_of, arrivals.sensors))
        return self._stirred.pop() if self._stirred else None

    def _read_dates(self) -> None:
        """So that a turn in which no wake is due needs no query."""
        self._first_due: float | None = self._record.one("SELECT min(due) FROM wakes")[0]
        query = "SELECT max(since) FROM wakes WHERE due IS NOT NULL"
        self._last_set: float = self._record.one(query)[0] or 0.0

    def _remove_all(self, instance: Instance) -> None:
        for wake in self.of(instance):
            self.remove(wake)

    def _look(self, wake: Wake) -> None:
        match on := wake.order.on:
            case Schedule():
                after = self._keep_time(wake, on)
            case NewMail():
                after = self._take_letter(wake, on)
            case SensorChange():
                after = self._take_reading(replace(wake, due=None), on)
        if after != wake:
            self._save(after)

    def _keep_time(self, wake: Wake, on: Schedule) -> Wake:
        """However many were missed, there is one run for them at most."""
        wall = self._clock.wall()
        later = replace(wake, due=on.next_after(wall))
        if wake.due is not None and precedes_gap(self._record, wake.due):
            return replace(later, problem="a run was skipped, since it may have run already")
        if on.missed == "skip" and on.next_after(wall - LATE_S) > wall:
            return replace(later, problem="a run was missed, and skipped")
        ordered = self._order(later)
        return ordered or replace(later, problem="a run was skipped, since earlier ones still wait")

    def _take_letter(self, wake: Wake, on: NewMail) -> Wake:
        start = max(wake.mark, self._passed_over.get(wake.id, 0))
        for number, text, labels in self._inbox.mail_after(start):
            if on.senders and not labels.authors & {*on.senders}:
                self._passed_over[wake.id] = number
                continue
            private = Labels(private=frozenset([(ReadMail.name, TEXT)]))
            if ordered := self._order(replace(wake, mark=number), text, labels | private):
                self._stirred.add(_MAIL)  # More may wait behind it.
            return ordered or wake
        return wake

    def _take_reading(self, wake: Wake, on: SensorChange) -> Wake:
        try:
            found = fresh_reading(self._sensors, on.sensor)
        except Refusal:  # It is stale or gone, and its next reading stirs this again.
            return wake
        is_news, mark = on.compare(wake.mark, self._sensors.read(on.sensor)["value"])
        if not is_news:
            return replace(wake, mark=mark)
        news, labels = ("", UNLABELLED) if wake.order.text else (found.result or "", found.labels)
        resting = replace(wake, mark=mark, due=self._clock.wall() + on.gap_s)
        return self._order(resting, news, labels) or wake

    def _order(self, wake: Wake, news: str = "", labels: Labels = UNLABELLED) -> Wake | None:
        """None if there is no room for a run yet."""
        last = self._jobs.find(wake.run or "")
        instance = self._runs.instances.get(wake.instance)
        if (last and last.state in _UNDERTAKEN) or not self._runs.has_room(instance):
            self._held_up |= {wake.topic} if wake.topic else set()
            return None
        text = "\n".join(filter(None, [wake.order.text, news]))
        try:
            run = self._runs.order(instance, text, wake.order.input, labels)
        except Refusal as refusal:
            if wake.order.tell and str(refusal) != wake.problem:
                self._tell(instance, f"It could not be woken: {refusal}", labels)
            return replace(wake, problem=str(refusal))
        if run.job.state not in ACTIVE:  # A procedure needs no model, and may be over already.
            self._report(wake, run.id)
        return replace(wake, run=run.id, problem="")

    def _notice(self, job: Job) -> None:
        if job.state not in _UNDERTAKEN:
            self._stirred |= self._held_up
            self._held_up.clear()
        if job.state not in ACTIVE:
            for wake in self._select("id = (SELECT wake FROM woken WHERE run = ?)", job.id):
                self._report(wake, job.id)

    def _report(self, wake: Wake, run_id: str) -> None:
        if wake.order.tell:
            run = self._runs.get(run_id)
            text, labels = self._runs.result(run)
            if (state := self._runs.state(run)) is not RunState.DONE:
                text = f"Run {run.id} is {state}. {run.job.reason}".strip()
            self._tell(run.instance, text, labels)

    def _tell(self, instance: Instance, text: str, labels: Labels) -> None:
        letter = Letter("agent", text, author=instance.actor.via)
        self._inbox.add(
            letter, self._record.length, labels | Labels(frozenset([instance.principal]))
        )

    def _save(self, wake: Wake) -> None:
        (earlier,) = self._record.one("SELECT progress FROM wakes WHERE id = ?", wake.id)
        data, erases = {"due": wake.due, "run": wake.run}, [earlier] if earlier else []
        blobs = {"progress": cbor2.dumps([wake.mark, wake.problem])}
        self._record.append(
            wake.id, "wake.moved", OWNER.principal, data, blobs=blobs, erases=erases
        )
        self._read_dates()

    def _select(self, condition: str, *values: object) -> Iterator[Wake]:
        """Each is read only when it is reached, since there may be one for every instance."""
        found = self._record.rows(f"SELECT id FROM wakes WHERE {condition}", *values)
        for wake_id in [each for (each,) in found]:
            row = self._record.one("SELECT * FROM wakes WHERE id = ?", wake_id)
            order = Order.model_validate_json(self._record.blob(row["wording"]))
            mark, problem = cbor2.loads(self._record.blob(row["progress"]))
            yield Wake(wake_id, row["instance"], order, row["due"], row["run"], mark, problem)


def _topic_of(key: str) -> str:
    return f"sensor:{key}"
