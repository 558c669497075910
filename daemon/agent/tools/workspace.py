"""The format's runtime tools, and reading and writing files, as actions on one's own workspace.

Words go only into results, which can be erased, and never into reasons.
"""

import json
from abc import abstractmethod
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any, Literal

from pydantic import ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from ....providers.contract.actions import (
    UNLABELLED,
    Arguments,
    Effect,
    Labels,
    Outcome,
    Permit,
    State,
)
from ....providers.contract.errors import Failure, Refusal
from ....providers.contract.models import Example
from ...kernel.authority import Actor
from ...kernel.authority.reserved import WORKSPACE
from ...kernel.executor import Step
from ...kernel.executor.reading import Nothing, found_reason
from ...mail.service import Mail
from ..instances.attachments import MAX_SHOWN_BYTES
from ..instances.instances import Instance
from ..instances.memory import recall
from ..instances.records import add_record
from ..instances.runs import ACCEPTED, KEEP, LOG, OUTPUT, REPLY, asked_actions
from ..instances.workspace import Entry, Kind, Workspace
from ..packages.schemas import value_fault
from .run_tool import A, RunTool

RECALL = WORKSPACE + "recall_memory"
READ = WORKSPACE + "read"


@dataclass(frozen=True, slots=True)
class _Place:
    instance: Instance
    workspace: Workspace
    step: Step

    def keep(self, kind: Kind, name: str, content: bytes, labels: Labels = UNLABELLED) -> Entry:
        """With the labels of all that the run has read."""
        carried = self.step.text_labels | labels
        return self.workspace.keep(kind, name, content, carried, [self.step.last_event])


class _Tool(RunTool[A]):
    @abstractmethod
    def use(self, place: _Place, args: A) -> Outcome: ...

    def describe(self, args: A) -> str:
        given = args.model_dump(mode="json", exclude_defaults=True)
        return f"{self.summary}: {json.dumps(given, ensure_ascii=False)}"

    def perform(self, permit: Permit, args: A) -> Outcome:
        step = self._steps.get(permit.step_id)
        instance = self._instances.of(step.actor)
        if not (instance and self.name in asked_actions(self._instances.package(instance))):
            raise Refusal(Failure.DENIED_CAPABILITY, f"its package does not ask for {self.name}")
        try:
            return self.use(_Place(instance, self._instances.workspace(instance), step), args)
        except Refusal as refusal:
            if refusal.code == "invalid_path":
                raise Refusal(refusal.code, "that is no plain relative path") from None
            raise


def _done(reason: str, result: str | None = None, labels: Labels = UNLABELLED) -> Outcome:
    return Outcome(State.COMMITTED, reason, result=result, labels=labels)


def _private(action: str) -> Labels:
    return Labels(private=frozenset([(action, "text")]))


def _shown(content: bytes) -> str:
    return content[:MAX_SHOWN_BYTES].decode(errors="replace")


class Data(Arguments):
    model_config = ConfigDict(extra="allow")


class Output(_Tool[Data]):
    """The output is only kept as its step's arguments, so this counts as a read."""

    name = OUTPUT
    summary = "Give the result"
    effect = Effect.READ
    arguments = Data

    def use(self, place: _Place, args: Data) -> Outcome:
        schema = self._instances.package(place.instance).output_schema
        if fault := value_fault(schema or {}, args.model_dump(mode="json")):
            return _done("it does not fit the schema", f"The output is not valid: {fault}")
        return _done(ACCEPTED)


class Text(Arguments):
    text: str = Field(max_length=MAX_SHOWN_BYTES)


class Reply(_Tool[Text]):
    name = REPLY
    summary = "Reply"
    effect = Effect.READ
    arguments = Text

    def use(self, place: _Place, args: Text) -> Outcome:
        return _done("replied", args.text)


class Keep(_Tool[Nothing]):
    name = KEEP
    summary = "Keep the result as an artifact"
    arguments = Nothing

    def describe(self, args: Nothing) -> str:
        return self.summary

    def use(self, place: _Place, args: Nothing) -> Outcome:
        package = self._instances.package(place.instance)
        name, run = package.manifest.extension.keep, self._runs.get(place.step.origin.job or "")
        if name and (reply := self._runs.reply(run)):
            kept = place.keep(Kind.ARTIFACT, name, f"{reply}\n".encode())
        elif name and (output := self._runs.output(run)):
            fields = (package.output_schema or {}).get("properties", output.args)
            row = {field: output.args.get(field) for field in fields}
            authors = place.step.origin.labels.authors or {place.instance.principal}
            names = ", ".join(
                sorted(self._core[Mail].book.actor_label(Actor(each)) for each in authors)
            )
            source = {"request": run.job.plan.objective, "from": names}
            kept = add_record(place.workspace, name, row, source, place.step)
        else:
            raise Refusal("unknown_entry", "the run has no result to keep")
        return _done("kept", f"Kept as {kept.name}, version {kept.version}.")


class Line(Arguments):
    message: str = Field(description="what to report", max_length=2000)
    level: Literal["info", "warn", "error"] = "info"


class Log(_Tool[Line]):
    name = LOG
    summary = "Log progress"
    effect = Effect.READ
    arguments = Line

    def use(self, place: _Place, args: Line) -> Outcome:
        return _done("logged")


class _Scoped(Arguments):
    scope: SkipJsonSchema[Literal["actor", "shared"]] = "actor"
    """An instance is one privacy domain, so the two are the same."""


class Note(_Scoped):
    content: str = Field(description="what to remember", min_length=1, max_length=2000)


class Remember(_Tool[Note]):
    name = WORKSPACE + "note"
    summary = "Remember a note"
    arguments = Note
    examples = (
        Example("Remember that the ford is flooded", {"content": "the ford is flooded"}),
        Example("note: 12 bales left in the barn", {"content": "12 bales left in the barn"}),
        Example("Write down that Rosa has the key.", {"content": "Rosa has the key"}),
        Example("keep in mind the gate sticks", {"content": "the gate sticks"}),
    )

    def use(self, place: _Place, args: Note) -> Outcome:
        place.keep(Kind.NOTE, place.step.id, args.content.encode())
        return _done("noted")


class Question(Arguments):
    q: str = Field(default="", description="what to look for", max_length=2000)
    limit: SkipJsonSchema[int] = Field(default=5, ge=1, le=20)


class Recall(_Tool[Question]):
    name = RECALL
    summary = "Search or recall the notes and files"
    effect = Effect.READ
    arguments = Question
    examples = (
        Example("What do you know about the ford?", {"q": "the ford"}),
        Example("search the notes for hay bales", {"q": "hay bales"}),
        Example("Who has the key?", {"q": "Who has the key"}),
        Example("look up generator oil", {"q": "generator oil"}),
        Example("how often is the filter changed", {"q": "how often is the filter changed"}),
        Example("where is the spare tyre", {"q": "where is the spare tyre"}),
        Example("when does the clinic open", {"q": "when does the clinic open"}),
        Example("what size is the hose", {"q": "what size is the hose"}),
    )

    def use(self, place: _Place, args: Question) -> Outcome:
        found = recall(place.workspace, args.q, args.limit)
        lines = (f"[{each.citation}] {' '.join(each.text.split())}" for each in found)
        labels = reduce(or_, (each.source.labels for each in found), _private(self.name))
        return _done(found_reason(len(found)), "\n".join(lines) or "Nothing was found.", labels)


class Pinned(_Scoped):
    key: str = Field(description="its name", pattern="^[a-z0-9_]{1,64}$")
    content: Any = Field(description="its value")


class Pin(_Tool[Pinned]):
    name = WORKSPACE + "pin"
    summary = "Pin a value for every later run"
    arguments = Pinned

    def use(self, place: _Place, args: Pinned) -> Outcome:
        place.keep(Kind.PIN, args.key, json.dumps(args.content, ensure_ascii=False).encode())
        return _done("pinned")


class Named(Arguments):
    path: str = Field(description="the file's name")


class Read(_Tool[Named]):
    name = READ
    summary = "Read a file"
    effect = Effect.READ
    arguments = Named

    def use(self, place: _Place, args: Named) -> Outcome:
        entry = place.workspace.get(Kind.FILE, args.path)
        return _done("read", _shown(place.workspace.read(entry)), entry.labels | _private(READ))


class Written(Named):
    content: str = Field(description="all of its text", max_length=MAX_SHOWN_BYTES)


class Write(_Tool[Written]):
    name = WORKSPACE + "write"
    summary = "Write a file"
    arguments = Written

    def use(self, place: _Place, args: Written) -> Outcome:
        place.keep(Kind.FILE, args.path, args.content.encode())
        return _done("written")


class Document(Named):
    name: str = Field(default="", description="what to call it")
    presentation: SkipJsonSchema[Literal["primary"] | None] = None


class Publish(_Tool[Document]):
    name = WORKSPACE + "publish_document"
    summary = "Publish a file as a document"
    arguments = Document

    def use(self, place: _Place, args: Document) -> Outcome:
        file = place.workspace.get(Kind.FILE, args.path)
        content = place.workspace.read(file)
        kept = place.keep(Kind.ARTIFACT, args.name or file.name, content, file.labels)
        return _done("published", f"Published {kept.name}, version {kept.version}.", kept.labels)


class Topic(Arguments):
    name: str = Field(description="which skill")
    path: str = Field(default="", description="one of its other files")


class UseSkill(_Tool[Topic]):
    name = WORKSPACE + "skill"
    summary = "Read a skill"
    effect = Effect.READ
    arguments = Topic

    def use(self, place: _Place, args: Topic) -> Outcome:
        for skill in self._instances.skills(place.instance):
            if args.name in (skill.name, skill.name.partition("/")[2]):
                content = skill.files.get(args.path) if args.path else skill.text.encode()
                if content is not None:
                    return _done("read", _shown(content))
        raise Refusal("unknown_entry", "its package has no such skill or file")


WORKSPACE_TOOLS = Output, Reply, Log, Remember, Recall, Pin, Read, Write, Publish, UseSkill, Keep
