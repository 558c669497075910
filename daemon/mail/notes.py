"""Notes, the agent's memory. A note is its step, so it keeps the labels of its run."""

from collections.abc import Iterator

from pydantic import Field

from ...providers.contract.actions import Arguments, Binding, LocalAction, Outcome, Permit, State
from ...providers.contract.models import Example
from ..kernel.executor import Steps
from ..kernel.executor.reading import Line, PrivateRead, Words
from ..kernel.words.texts import check_text

MAX_NOTE_BYTES = 4096


class Note(Arguments):
    text: str = Field(description="what to write down")


class WriteNote(LocalAction[Note]):
    name = "note.write"
    summary = "Write a note"
    provider = "notes"
    reversal = "the note is no longer found"
    arguments = Note
    examples = (
        Example("Note that the spare key is in the shed", {"text": "the spare key is in the shed"}),
        Example("write down 40 litres used today", {"text": "40 litres used today"}),
        Example("Make a note: Ivo has our ladder.", {"text": "Ivo has our ladder"}),
        Example("note, fence is down by the creek", {"text": "fence is down by the creek"}),
        Example("remember that the east well is dry", {"text": "the east well is dry"}),
        Example("jot down two lambs born", {"text": "two lambs born"}),
        Example(
            "Please take a note saying the pump needs a seal", {"text": "the pump needs a seal"}
        ),
    )

    def bind(self, args: Note) -> Binding[Note]:
        check_text(args.text, MAX_NOTE_BYTES)
        return Binding(args)

    def describe(self, args: Note) -> str:
        return f'Write down: "{args.text}"'

    def perform(self, permit: Permit, args: Note) -> Outcome:
        return Outcome(State.COMMITTED, "noted")

    def undo(self, permit: Permit, args: Note) -> None:
        """Only committed steps are found, so the new state is all the undo there is."""


class FindNotes(PrivateRead[Words]):
    name = "note.find"
    summary = "Search the notes for some words"
    provider = "note search"
    arguments = Words
    if_none = "No note has those words."
    examples = (
        Example("Find my note about the spare key", {"words": "spare key"}),
        Example("what did I write down about ladders?", {"words": "ladders"}),
        Example("search my notes for east well", {"words": "east well"}),
    )

    def __init__(self, steps: Steps) -> None:
        self._steps = steps

    def lines(self, args: Words) -> Iterator[Line]:
        for step in reversed(self._steps.started(WriteNote.provider)):
            if step.state is State.COMMITTED and args.are_in(step.args["text"]):
                yield step.args["text"], step.text_labels
