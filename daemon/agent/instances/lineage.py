"""How an instance has come to differ from its package: each change, by whom and why.

Changes are entries of its workspace, so they keep their labels and move, restore and erase with it.
An undo is one more change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ....providers.contract.actions import UNLABELLED, Labels
from ....providers.contract.errors import Failure, Refusal
from .workspace import Entry, Kind, Workspace

MAX_TEXT_CHARS = 2000
MAX_TAUGHT_CHARS = 8000
"""Every prompt holds all instructions and skills that are in force."""


class Subject(StrEnum):
    INSTRUCTION = "instruction"
    SKILL = "skill"
    PROCEDURE = "procedure"
    TOOL = "tool"
    UPGRADE = "upgrade"
    UNDO = "undo"


class Change(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)
    subject: Subject
    name: str = Field(default="", max_length=200)
    """Of the skill, procedure or action; the new version; or the number of what is undone."""
    text: str = Field(default="", max_length=MAX_TEXT_CHARS)
    by: str
    why: str
    step: str | None = None
    """The step that made it, if the agent proposed it."""
    before: tuple[str, dict[str, str]] | None = None
    """The version and skills that an upgrade left."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.subject is Subject.UPGRADE and not self.before:
            raise ValueError("an upgrade should say what it left")
        return self


@dataclass(frozen=True, slots=True)
class Link:
    entry: Entry
    change: Change
    is_undone: bool

    @property
    def number(self) -> str:
        return self.entry.name


@dataclass(frozen=True, slots=True)
class Lineage:
    _workspace: Workspace

    def links(self) -> list[Link]:
        """Oldest first."""
        entries = self._workspace.entries(Kind.CHANGE)
        changes = [Change.model_validate_json(self._workspace.read(each)) for each in entries]
        undone = {each.name for each in changes if each.subject is Subject.UNDO}
        return [Link(e, c, e.name in undone) for e, c in zip(entries, changes, strict=True)]

    def in_force(self, *subjects: Subject) -> list[Link]:
        """A skill replaces any earlier one of its name, until it is undone."""
        standing = {
            (link.change.subject, link.change.name or link.number): link
            for link in self.links()
            if link.change.subject in subjects and not link.is_undone
        }
        return list(standing.values())

    def taught(self) -> list[Link]:
        return self.in_force(Subject.INSTRUCTION, Subject.SKILL)

    def add(self, change: Change, labels: Labels = UNLABELLED, causes: Sequence[int] = ()) -> Link:
        kept = [e.change for e in self.taught() if not change.name or e.change.name != change.name]
        if change.text and sum(len(each.text) for each in (*kept, change)) > MAX_TAUGHT_CHARS:
            room = f"its own instructions and skills may have {MAX_TAUGHT_CHARS:,} characters"
            raise Refusal(Failure.QUOTA, f"{room}; make room with `waypost instance undo`")
        content = change.model_dump_json(exclude_defaults=True).encode()
        number = str(len(self._workspace.entries(Kind.CHANGE)) + 1)
        entry = self._workspace.keep(Kind.CHANGE, number, content, labels, causes)
        return Link(entry, change, is_undone=False)

    def undoable(self, number: int) -> Link:
        for link in self.links():
            if link.number == str(number) and link.change.subject is not Subject.UNDO:
                if link.is_undone:
                    raise Refusal("no_undo", f"change {number} is undone already")
                return link
        mend = "see `waypost instance lineage`"
        raise Refusal("no_undo", f"there is no change {number} to undo; {mend}")
