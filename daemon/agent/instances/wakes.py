"""Standing orders to instances. Nothing polls: each waits for its date, a letter or a reading.

An order and the note that it was given share one transaction, so a crash neither loses nor repeats
a run. While a wake's last run still waits for the model, it gives no other.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import cbor2
from pydantic import BaseModel, ConfigDict

from ....providers.contract.actions import Labels
from ....providers.contract.errors import Failure, Refusal
from ...kernel.authority import DAY_S, OWNER
from ...kernel.authority.gaps import precedes_gap
from ...kernel.executor import Job, Jobs, JobState
from ...kernel.executor.jobs import ACTIVE
from ...kernel.executor.reading import TEXT
from ...kernel.record import Record
from ...kernel.words.ids import new_id
from ...mail.inbox import Inbox, Letter
from ...mail.reading import ReadMail
from ...sensors import Sensors
from ...sensors.definition import sensor_key
from ...sensors.reading import fresh_reading
from .instances import Instance
from .occasions import LATE_S, NewMail, News, Occasion, Schedule, SensorChange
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
            return f"sensor:{sensor_key(on.sensor)}"
        return _MAIL if isinstance(on, NewMail) else None


class Wakes:
    def __init__(
        self, record: Record, jobs: Jobs, runs: Runs, inbox: Inbox, sensors: Sensors
    ) -> None:
        self._record = record
        self._clock = record.clock
        self._jobs = jobs
        self._runs = runs
        self._inbox = inbox
        self._sensors = sensors
        self._stirred = {topic for (topic,) in record.rows("SELECT topic FROM wakes") if topic}
        self._held_up: set[str] = set()
        self._passed_over: dict[str, int] = {}
        """By wake, the last letter that was not for it. It only saves looking again."""
        inbox.on_letter.append(lambda: self._stirred.add(_MAIL))
        sensors.on_reading.append(lambda sensor: self._stirred.add(f"sensor:{sensor.key}"))
        jobs.on_change.append(self._notice)
        runs.instances.on_delete.append(self._remove_all)

    def of(self, instance: Instance) -> list[Wake]:
        return list(self._select("instance = ? ORDER BY rowid", instance.id))

    def add(self, instance: Instance, order: Order) -> Wake:
        if len(self.of(instance)) >= MAX_WAKES:
            raise Refusal(Failure.QUOTA, f"an instance may have {MAX_WAKES} wakes; remove one")
        brings_news = not isinstance(order.on, Schedule)
        self._runs.check(instance, order.text, order.input, is_more_to_come=brings_news)
        wake = self._begun(Wake(new_id(), instance.id, order))
        self._record.append(
            *(wake.id, "wake.set", OWNER.principal, {"instance": instance.id, "topic": wake.topic}),
            blobs={"order": order.model_dump_json().encode()},
        )
        self._save(wake)
        self._stirred |= {wake.topic} if wake.topic else set()
        return wake

    def remove(self, wake: Wake) -> None:
        blobs = self._record.one("SELECT wording, progress FROM wakes WHERE id = ?", wake.id)
        self._record.append(wake.id, "wake.removed", OWNER.principal, erases=[*blobs])

    def wake_at(self) -> float | None:
        if self._stirred:
            return self._clock.now()
        due = self._record.one("SELECT min(due) FROM wakes")[0]
        return None if due is None else self._clock.at(due)

    def advance(self) -> None:
        wall = self._clock.wall()
        # A date that was wrong by years must not keep a schedule waiting that long.
        if self._clock.trusted:
            for wake in self._select("due IS NOT NULL AND since > ?", wall + DAY_S):
                on = wake.order.on
                self._save(
                    replace(wake, due=on.next_after(wall) if isinstance(on, Schedule) else wall)
                )
        for wake in self._select("due <= ? ORDER BY due", wall):
            self._look(wake)
        while self._stirred:
            for wake in self._select("topic = ? AND due IS NULL", self._stirred.pop()):
                self._look(wake)

    def _remove_all(self, instance: Instance) -> None:
        for wake in self.of(instance):
            self.remove(wake)

    def _begun(self, wake: Wake) -> Wake:
        match on := wake.order.on:
            case Schedule():
                return replace(wake, due=on.next_after(self._clock.wall()))
            case NewMail():
                return replace(wake, mark=self._record.length)
            case SensorChange():
                return wake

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
        ordered = self._order(later, News())
        return ordered or replace(later, problem="a run was skipped, since earlier ones still wait")

    def _take_letter(self, wake: Wake, on: NewMail) -> Wake:
        start = max(wake.mark, self._passed_over.get(wake.id, 0))
        for number, text, labels in self._inbox.mail_after(start):
            if on.senders and not labels.authors & {*on.senders}:
                self._passed_over[wake.id] = number
                continue
            news = News(text, labels | Labels(private=frozenset([(ReadMail.name, TEXT)])))
            if ordered := self._order(replace(wake, mark=number), news):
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
        news = News() if wake.order.text else News(found.result or "", found.labels)
        resting = replace(wake, mark=mark, due=self._clock.wall() + on.gap_s)
        return self._order(resting, news) or wake

    def _order(self, wake: Wake, news: News) -> Wake | None:
        """None if there is no room for a run yet."""
        last = self._jobs.find(wake.run or "")
        instance = self._runs.instances.get(wake.instance)
        if (last and last.state in _UNDERTAKEN) or not self._runs.has_room(instance):
            self._held_up |= {wake.topic} if wake.topic else set()
            return None
        text = "\n".join(filter(None, [wake.order.text, news.text]))
        try:
            run = self._runs.order(instance, text, wake.order.input, news.labels)
        except Refusal as refusal:
            if wake.order.tell and str(refusal) != wake.problem:
                self._tell(instance, f"It could not be woken: {refusal}", news.labels)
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
            text, labels = self._runs.findings(run)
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
        self._record.append(
            *(wake.id, "wake.moved", OWNER.principal, {"due": wake.due, "run": wake.run}),
            blobs={"progress": cbor2.dumps([wake.mark, wake.problem])},
            erases=[earlier] if earlier else [],
        )

    def _select(self, condition: str, *values: object) -> Iterator[Wake]:
        """One at a time, since a letter stirs every instance that waits for mail."""
        blob = self._record.blob
        found = self._record.rows(f"SELECT id FROM wakes WHERE {condition}", *values)
        for wake_id in [each for (each,) in found]:
            row = self._record.one("SELECT * FROM wakes WHERE id = ?", wake_id)
            yield Wake(
                *(row["id"], row["instance"], Order.model_validate_json(blob(row["wording"]))),
                *(row["due"], row["run"], *cbor2.loads(blob(row["progress"]))),
            )
