"""Takes a client's turn from its request to its end, whether or not the client stays.

Each time that a turn needs the model, it orders a run, which gives one call or one answer in words.
So it waits in the one queue, and outlasts a restart as any run does. The calls are not steps of one
job, since a job that fails undoes its earlier steps, and the client has been told of those.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ....providers.contract.actions import UNLABELLED, Labels
from ....providers.contract.errors import Failure, Refusal
from ....providers.contract.models import Answer, Call
from ...core import Core
from ...kernel.authority.reserved import WORKSPACE
from ...kernel.executor import Job, JobState
from ...kernel.executor.plans import MAX_STEPS
from ...kernel.words.ids import new_id
from ..instances import Instance, Runs
from ..instances.runs import asked_actions
from ..part import WITH_THE_MODEL
from ..planning.assistant import Assistant, Thought, require_settled
from ..planning.briefing import asked_tools
from ..planning.questions import Questions
from . import history, wire
from .calls import Ending, ToolCalls
from .offer import Offer, as_tool, call_fault
from .store import Session, Store, packed
from .wire import Message, Permission, Result, Setup, Stop, ToolUse, TurnMessage

_STOPS = {Failure.QUOTA: Stop.MAX_TOKENS, Failure.DENIED_CAPABILITY: Stop.REFUSAL}


class Sessions:
    def __init__(self, core: Core, runs: Runs, assistant: Assistant, questions: Questions) -> None:
        self._record, self._jobs = core.record, core.jobs
        self._runs, self._instances = runs, runs.instances
        self._assistant, self._questions = assistant, questions
        self._calls = ToolCalls(core.executor, core.jobs)
        self.store = Store(core.record)
        self._instances.on_delete.append(self._erase_all)

    def offer(self, instance: Instance) -> Offer:
        package = self._instances.package(instance)
        tools = asked_tools(
            self._assistant.prompt(instance.actor, "").tools, asked_actions(package)
        )
        return Offer(package, tools, self._instances.values(instance)[1])

    def open(self, client: str, instance: Instance, setup: Setup, seed: list[Message]) -> Session:
        self.offer(instance).check(setup)
        history.check_seed(seed, setup)
        self.store.require_room(client, None, _size([setup, *seed]))
        session = self.store.open(client, self._instances.add(instance).id, setup)
        return self.store.say(session, *seed, labels=_labels(seed)) if seed else session

    def begin_turn(self, session: Session, messages: Sequence[TurnMessage], setup: Setup) -> int:
        """Returns the place in the record after which the turn's answers come."""
        if session.is_busy:
            raise Refusal("conflict", "a turn is under way; its end will be in the history")
        if setup.agent.name != session.setup.agent.name:
            raise Refusal("invalid_params", "agent.name: it is fixed; open another session")
        instance, past = self._instances.get(session.instance), self.store.history(session)
        history.check_turn(messages, waiting := history.open_calls(past), session.setup)
        self.offer(instance).check(setup, session.setup)
        growth = _size([setup, *messages]) - _size([session.setup])
        if isinstance(ruling := messages[0], Permission):
            after: int = self._record.length
            self._rule(session, waiting[0], ruling, setup)
            return after
        self.store.require_room(session.client, session, growth)
        self._assistant.require_able(instance.actor, session.id)
        said = [each for each in messages if not isinstance(each, Permission)]
        job_id = self._order(replace(session, setup=setup), [*past, *said], _labels(said))
        may_call = not waiting or self._wants_more(session, past)
        session = self.store.say(self.store.set_up(session, setup), *said, labels=_labels(said))
        self.store.run(session, job_id, may_call)
        return int(self._record.length)

    def close(self, session: Session) -> None:
        """It is gone at once, and erased as soon as no model or provider is at work for it."""
        self.store.close(session)
        if session.job and self._jobs.get(session.job).state in WITH_THE_MODEL:
            self._jobs.cancel(session.job)

    def close_all(self, client: str) -> None:
        for session in self.store.select("client = ? AND is_closed IS NULL", client):
            self.close(session)

    def inform(self, thought: Thought) -> Thought:
        """A session's run is shown the dialogue, and only the tools that its client chose."""
        if (session := self._running(thought.job)) is None:
            return thought
        past, setup = self.store.history(session), session.setup
        offered = thought.prompt.tools
        tools = [t for t in offered if t.name in setup.trust or t.name.startswith(WORKSPACE)]
        tools += map(as_tool, setup.tools or ())
        prompt = replace(
            thought.prompt,
            tools=tools if session.may_call else (),
            must_call=thought.prompt.must_call and session.may_call and len(tools) == 1,
            results=[r.text for r in history.last_exchange(past) if isinstance(r, Result)],
            dialogue=[*history.remarks(past)],
        )
        return replace(thought, prompt=prompt)

    def hear(self, thought: Thought, answer: Answer) -> Job:
        """What the model gave for a thought that `inform` made. It is untrusted."""
        job, session = self._jobs.get(thought.job), self._running(thought.job)
        if session is None or job.state is not JobState.THINKING:
            return job
        labels = thought.brief.labels if thought.brief else job.plan.labels
        plan = replace(job.plan, model=thought.model_name, labels=labels, is_unfinished=False)
        job = self._jobs.open(job.id, job.actor, plan)
        if answer.call is None:
            stop = Stop.MAX_TOKENS if answer.is_cut else Stop.END_TURN
            self._end(session, answer.text, stop, labels)
        elif answer.call.tool not in (tool.name for tool in thought.prompt.tools):
            self._end(session, "The model asked for a tool that is off.", Stop.REFUSAL)
        else:
            self._call(session, job, thought, answer.call)
        return self._jobs.get(job.id)

    def advance(self) -> None:
        for session in self.store.select("is_busy OR is_closed"):
            if session.is_closed:
                self._erase_if_idle(session)
            elif session.job and not self._is_working(job := self._jobs.get(session.job)):
                self._go_on(session, job)

    def _running(self, job_id: str) -> Session | None:
        return next(iter(self.store.select("job = ?", job_id)), None)

    def _is_working(self, job: Job) -> bool:
        return job.state in WITH_THE_MODEL or self._jobs.is_working(job.id)

    def _call(self, session: Session, job: Job, thought: Thought, call: Call) -> None:
        try:
            require_settled(thought.prompt, [call])
        except Refusal as question:
            self._end(session, str(question), Stop.END_TURN)
            return
        if fault := call_fault(session.setup, call):
            self._end(session, f"The model called {call.tool} wrongly: {fault}", Stop.ERROR)
            return
        message = wire.calling(new_id(), call.tool, call.args)
        session = self.store.say(session, message, labels=job.plan.labels)
        if session.setup.trust.get(call.tool, True):
            self._calls.start(session, job, message.calls[0])
        else:
            self.store.stop(session, Stop.TOOL_USE)

    def _rule(self, session: Session, use: ToolUse, ruling: Permission, setup: Setup) -> None:
        """Neither a full session nor a spent budget keeps a client from saying no."""
        assert session.job
        if setup.is_own(use.name):
            raise Refusal("invalid_params", f"tools: the name {use.name!r} is taken")
        session = self.store.run(self.store.set_up(session, setup), job_id := session.job)
        if ruling.granted:
            self._calls.start(session, self._jobs.get(job_id), use, is_permitted=True)
        else:
            result = f"Tool call denied: {ruling.reason}" if ruling.reason else "Tool call denied"
            self._conclude(session, use, Ending(result, f"I did not run {use.name}."))

    def _go_on(self, session: Session, job: Job) -> None:
        if not (waiting := history.open_calls(self.store.history(session))):
            if job.state is JobState.PAUSED:
                self._jobs.fail(job, job.reason, job.failure)
            self._fail(session, job.reason, job.failure)
        elif ending := self._calls.ending(session, job, waiting[0]):
            self._conclude(session, waiting[0], ending)
        else:
            self.store.stop(session, Stop.TOOL_USE)

    def _conclude(self, session: Session, use: ToolUse, ending: Ending) -> None:
        session = self.store.say(session, wire.answering(use, ending.result), labels=ending.labels)
        may_call = self._wants_more(session, past := self.store.history(session))
        if ending.reply and not may_call:
            self._end(session, ending.reply, Stop.END_TURN)
            return
        try:
            self.store.run(session, self._order(session, past), may_call)
        except Refusal as refusal:
            self._fail(session, str(refusal), refusal.failure)

    def _wants_more(self, session: Session, past: Sequence[Message]) -> bool:
        calls = sum(len(each.calls) for each in history.last_exchange(past))
        return calls < MAX_STEPS and bool(session.job and self._runs.wants_more(session.job))

    def _order(self, session: Session, past: Sequence[Message], new: Labels = UNLABELLED) -> str:
        instance, request = self._instances.get(session.instance), history.last_exchange(past)[0]
        values, labels = self.offer(instance).values(session.setup), session.labels | new
        return self._runs.order(instance, request.text, values, labels, f"session:{session.id}").id

    def _fail(self, session: Session, reason: str, failure: Failure | None) -> None:
        """The protocol has no field for a cause, so the assistant's last message gives it."""
        self._end(session, reason, _STOPS.get(failure, Stop.ERROR) if failure else Stop.ERROR)

    def _end(self, session: Session, text: str, stop: Stop, labels: Labels = UNLABELLED) -> None:
        self.store.stop(self.store.say(session, wire.saying(text), labels=labels), stop)

    def _erase_if_idle(self, session: Session) -> None:
        job_ids = self.store.jobs(session)
        if self._questions.in_hand.isdisjoint(job_ids):
            actor = self._instances.get(session.instance).actor
            with suppress(Refusal):  # A provider is at work, and its answer brings another turn.
                self._instances.forget_jobs(actor, job_ids)
                self.store.erase(session)

    def _erase_all(self, instance: Instance) -> None:
        for session in self.store.select("instance = ?", instance.id):
            self.store.erase(session)


def _labels(messages: Sequence[Message]) -> Labels:
    """A client's tool may have fetched anyone's words."""
    has_results = any(isinstance(each, Result) for each in messages)
    return Labels(frozenset(["provider:client"] * has_results))


def _size(parts: Sequence[wire.Wire]) -> int:
    return len(packed([each.to_json() for each in parts]))
