"""Reminders: a text that lands in the owner's inbox when it is due."""

from collections.abc import Iterator
from datetime import datetime

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from ...providers.contract.actions import (
    Arguments,
    Binding,
    Effect,
    LocalAction,
    Outcome,
    Permit,
    State,
)
from ...providers.contract.errors import Failure, Refusal
from ...providers.contract.models import Example
from ..kernel.authority import OWNER
from ..kernel.authority.gaps import precedes_gap
from ..kernel.executor import Executor, Step, Steps
from ..kernel.executor.reading import Line, Nothing, PrivateRead, Words
from ..kernel.record import Event, Record, View
from ..kernel.words.spoken_time import format_moment, parse_moment
from ..kernel.words.texts import check_text
from .examples import REMINDING
from .inbox import Inbox, Letter

MAX_TEXT_BYTES = 4096

REMINDERS = View(
    "reminders", "id TEXT PRIMARY KEY, due_at REAL, due_wall REAL", ["(due_at)", "(due_wall)"]
)
REMINDERS.run_on(
    "reminder.set", "REPLACE INTO reminders VALUES (:stream, :at + :due_wall - :wall, :due_wall)"
)
REMINDERS.run_on("reminder.due reminder.dropped", "DELETE FROM reminders WHERE id = :stream")


class Reminder(Arguments):
    text: str = Field(description="what to be reminded of")
    when: str = Field(description="the date or time")


class Reminders(LocalAction[Reminder]):
    """Due by the node clock or the host's date, whichever is first: late is the worse error."""

    name = "reminder.create"
    summary = "Set a reminder for myself"
    provider = "reminders"
    arguments = Reminder
    reversal = "the reminder is dropped"
    examples = REMINDING

    def __init__(self, record: Record, steps: Steps, inbox: Inbox) -> None:
        self._record = record
        self._steps = steps
        self._inbox = inbox

    def bind(self, args: Reminder) -> Binding[Reminder]:
        check_text(args.text, MAX_TEXT_BYTES)
        moment = parse_moment(args.when, self._record.clock.wall())
        return Binding(Reminder(text=args.text, when=moment.isoformat()))

    def describe(self, args: Reminder) -> str:
        return f'Remind you on {format_moment(datetime.fromisoformat(args.when))}: "{args.text}"'

    def perform(self, permit: Permit, args: Reminder) -> Outcome:
        moment = datetime.fromisoformat(args.when)
        self._append(permit, "reminder.set", due_wall=moment.timestamp())
        return Outcome(State.COMMITTED, f"set for {format_moment(moment)}")

    def undo(self, permit: Permit, args: Reminder) -> None:
        if not self._record.one("SELECT 1 FROM reminders WHERE id = ?", permit.step_id):
            raise Refusal("too_late", "that reminder is already in the inbox")
        self._append(permit, "reminder.dropped")

    def pending(self) -> list[Step]:
        """Soonest first."""
        rows = self._record.rows("SELECT id FROM reminders ORDER BY due_wall")
        return [self._steps.get(step_id) for (step_id,) in list(rows)]

    def wake_at(self) -> float | None:
        clock = self._record.clock
        due_at, due_wall = self._record.one(
            "SELECT (SELECT min(due_at) FROM reminders), (SELECT min(due_wall) FROM reminders)"
        )
        return None if due_at is None else float(min(due_at, clock.at(due_wall)))

    def advance(self) -> None:
        clock = self._record.clock
        query = "SELECT * FROM reminders WHERE due_at <= ? OR due_wall <= ? ORDER BY +due_wall"
        due = self._record.rows(query, clock.now(), clock.wall())
        for step, due_wall in [(self._steps.get(row["id"]), row["due_wall"]) for row in due]:
            event = self._append(Permit(step.id, OWNER.principal, step.last_event), "reminder.due")
            # After a restore it may have come due before, so this kind of letter raises no alert.
            kind = "missed reminder" if precedes_gap(self._record, due_wall) else "reminder"
            self._inbox.add(Letter(kind, step.args["text"]), event.seq, step.text_labels)

    def set_again(self) -> None:
        """After the date was set back, sets anew those that the wrong date made due too early."""
        wall = self._record.clock.wall()
        rows = self._record.rows("SELECT id FROM steps WHERE action = ?", self.name)
        for step in [self._steps.get(step_id) for (step_id,) in list(rows)]:
            story = [e for e in self._record.stream(step.id) if e.kind.startswith("reminder.")]
            is_wanted = story and story[-1].kind != "reminder.dropped"
            if is_wanted and story[0].wall <= wall < (due_wall := story[0].data["due_wall"]):
                permit = Permit(step.id, OWNER.principal, step.last_event)
                self._append(permit, "reminder.set", due_wall=due_wall)

    def _append(self, permit: Permit, kind: str, **data: float) -> Event:
        return self._record.append(
            permit.step_id, kind, permit.principal, data, causes=[permit.event]
        )


class ListReminders(PrivateRead[Nothing]):
    name = "reminder.list"
    summary = "List the reminders"
    provider = "calendar"
    arguments = Nothing
    if_none = "No reminder is set."
    examples = (
        Example("What reminders do I have?", {}),
        Example("list my reminders", {}),
        Example("Show me what is coming up", {}),
        Example("Are any reminders set for tomorrow?", {}),
    )

    def __init__(self, reminders: Reminders) -> None:
        self._reminders = reminders

    def lines(self, args: Nothing) -> Iterator[Line]:
        for step in self._reminders.pending():
            when = format_moment(datetime.fromisoformat(step.args["when"]))
            yield f"{when}: {step.args['text']}", step.text_labels


class WhichReminder(Words):
    id: SkipJsonSchema[str] = ""


class CancelReminder(LocalAction[WhichReminder]):
    name = "reminder.cancel"
    summary = "Cancel a reminder"
    provider = "calendar"
    effect = Effect.IDEMPOTENT
    arguments = WhichReminder
    examples = (
        Example("Cancel the reminder about the goats", {"words": "goats"}),
        Example("delete my seed order reminder", {"words": "seed order"}),
        Example("Stop reminding me to oil the chain", {"words": "oil the chain"}),
        Example("remove the reminder to call Wen", {"words": "call Wen"}),
        Example("I don't need the rent reminder any longer", {"words": "rent"}),
        Example("no more reminders about the fire drill, please", {"words": "fire drill"}),
    )

    def __init__(self, reminders: Reminders, executor: Executor) -> None:
        self._reminders = reminders
        self._executor = executor

    def bind(self, args: WhichReminder) -> Binding[WhichReminder]:
        fitting = [
            step
            for step in self._reminders.pending()
            if (step.id == args.id if args.id else args.are_in(step.args["text"]))
        ]
        if len(fitting) != 1:
            raise Refusal(
                Failure.AMBIGUITY,
                f"{len(fitting)} reminders match {args.words!r}; give words that only one has",
            )
        return Binding(WhichReminder(words=args.words, id=fitting[0].id))

    def describe(self, args: WhichReminder) -> str:
        return f'Cancel reminder {args.id}, about "{args.words}"'

    def perform(self, permit: Permit, args: WhichReminder) -> Outcome:
        self._executor.undo(args.id)
        return Outcome(State.COMMITTED, "the reminder is dropped")
