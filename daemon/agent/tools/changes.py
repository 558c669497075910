"""The actions by which an agent changes itself. None of them makes or alters a grant.

The gate counts them as irreversible: `instance undo` leaves what runs have done under a change.
"""

from abc import abstractmethod
from typing import TypeVar

from pydantic import Field

from ....providers.contract.actions import Arguments, Binding, Outcome, Permit, State
from ....providers.contract.errors import Failure, Refusal
from ....providers.contract.models import Example
from ...core import Core
from ...kernel.authority.reserved import SELF, WORKSPACE
from ...kernel.words.names import tidy_name
from ..autonomy.procedures import Procedures
from ..instances import Run, Runs, RunState
from ..instances.lineage import MAX_TEXT_CHARS, Change, Subject
from .run_tool import RunTool

MAX_WHY_CHARS = 500


class _Reasoned(Arguments):
    why: str = Field(default="", description="the reason", max_length=MAX_WHY_CHARS)


A = TypeVar("A", bound=_Reasoned)


class _Proposal(RunTool[A]):
    provider = "lineage"
    subject: Subject

    @abstractmethod
    def wording(self, args: A) -> str: ...

    def describe(self, args: A) -> str:
        return self.wording(args) + f' Its reason: "{args.why}"' * bool(args.why)

    def perform(self, permit: Permit, args: A) -> Outcome:
        step = self._steps.get(permit.step_id)
        run = self._run_of(permit)
        why = args.why or f"it was asked: {run.job.plan.objective}"[:MAX_WHY_CHARS]
        made = {"subject": self.subject, "by": step.actor.via, "why": why, "step": step.id}
        change = Change.model_validate(args.model_dump() | made)
        link = self._instances.lineage(run.instance).add(change, step.text_labels, [permit.event])
        return Outcome(State.COMMITTED, f"it is change {link.number} in `waypost instance lineage`")

    def _run_of(self, permit: Permit) -> Run:
        if run := self._runs.find(self._steps.get(permit.step_id).origin.job or ""):
            return run
        raise Refusal(Failure.DENIED_CAPABILITY, f"{self.name} is only for an instance's run")


class Instruction(_Reasoned):
    text: str = Field(description="the instruction", pattern=r"\S", max_length=MAX_TEXT_CHARS)


class Instruct(_Proposal[Instruction]):
    name = SELF + "instruct"
    summary = "Follow an instruction from now on"
    subject = Subject.INSTRUCTION
    arguments = Instruction
    examples = (
        Example("From now on give depths in metres", {"text": "give depths in metres"}),
        Example("in future, always name the field", {"text": "always name the field"}),
        Example("New rule: leave out the weather", {"text": "leave out the weather"}),
    )

    def wording(self, args: Instruction) -> str:
        return f'Follow this in every later run: "{args.text}"'


class Skill(Instruction):
    name: str = Field(description="the skill's name", pattern=r"\S", max_length=64)


class LearnSkill(_Proposal[Skill]):
    name = SELF + "learn_skill"
    summary = "Keep how to do a task, as a named skill"
    subject = Subject.SKILL
    arguments = Skill
    examples = (
        Example(
            "Learn the skill priming: open the valve, then pump twice",
            {"name": "priming", "text": "open the valve, then pump twice"},
        ),
    )

    def wording(self, args: Skill) -> str:
        return f'Keep the skill "{args.name}" for every later run: "{args.text}"'


class Routine(_Reasoned):
    name: str = Field(description="what to call it", max_length=64)


class SaveProcedure(_Proposal[Routine]):
    name = SELF + "save_procedure"
    summary = "Save the last run's steps as a procedure"
    subject = Subject.PROCEDURE
    arguments = Routine
    examples = (
        Example("Save that as evening round", {"name": "evening round"}),
        Example("keep those steps as a procedure called silo check", {"name": "silo check"}),
    )

    def __init__(self, core: Core, runs: Runs, procedures: Procedures) -> None:
        super().__init__(core, runs)
        self._procedures = procedures

    def bind(self, args: Routine) -> Binding[Routine]:
        return Binding(Routine(name=tidy_name(args.name), why=args.why))

    def wording(self, args: Routine) -> str:
        return f'Save the steps of the run before this one as "{args.name}".'

    def perform(self, permit: Permit, args: Routine) -> Outcome:
        earlier = self._runs.before(self._run_of(permit))
        if not earlier or self._runs.state(earlier) is not RunState.DONE:
            raise Refusal("unfit_plan", "no run was done just before this one, so none is saved")
        saved = self._procedures.save(args.name, earlier.id)
        try:
            return super().perform(permit, args)
        except Refusal:  # With no place in the lineage, it could not be undone.
            self._procedures.remove(saved)
            raise


class Wanted(_Reasoned):
    name: str = Field(description="the action that is needed", max_length=200)


class RequestTool(_Proposal[Wanted]):
    name = SELF + "request_tool"
    summary = "Ask the owner for another tool"
    subject = Subject.TOOL
    arguments = Wanted
    examples = (Example("Ask for the tool reminder.create", {"name": "reminder.create"}),)

    def bind(self, args: Wanted) -> Binding[Wanted]:
        name = args.name.strip().lower()
        # A workspace's tools need no grant, so an agent that asked for one would simply have it.
        if name not in self._core.executor.catalogue.names() or name.startswith(WORKSPACE):
            raise Refusal("unknown_action", "that is no action that can be granted")
        return Binding(Wanted(name=name, why=args.why), needs_owner="an agent wants another tool")

    def wording(self, args: Wanted) -> str:
        return f"Add {args.name} to what this agent asks for. It works only under a grant of yours."
