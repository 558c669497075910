"""The real agent loop and errand runner around a virtual node, and providers that misbehave."""

import inspect
import math
from pathlib import Path

import trio
from trio.testing import MockClock

from waypost.daemon.agent.grants import AGENT, ASSISTANT
from waypost.daemon.agent.operations.agent import show_answer
from waypost.daemon.agent.service import Agent
from waypost.daemon.agent.thinking.agent_loop import AgentLoop
from waypost.daemon.kernel.authority import Actor
from waypost.daemon.kernel.executor import Plan, PlannedStep
from waypost.daemon.kernel.words.ids import new_id
from waypost.daemon.mail.service import Mail
from waypost.daemon.serve.errand_runner import ErrandRunner
from waypost.daemon.shell.keeper import Need
from waypost.daemon.shell.turns import Turns
from waypost.providers.contract.actions import Arguments, Effect, ExternalAction, Outcome, State
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.models import Answer

NOTE = "note.write", {"text": "checked"}
REMIND = "reminder.create", {"text": "tea", "when": "in 1 hour"}
TELL = "message.send", {"to": "Maya", "text": "done"}
PUMP = "pump.start", {}
DONE = Outcome(State.COMMITTED, "done")
HANG = trio.sleep_forever


class VirtualTurns:
    """What `Turns` is to a daemon, with the world's time following trio's mock clock."""

    until = Turns.until

    def __init__(self, node):
        self._node = node
        self._origin = node.world.now - trio.current_time()
        self._timer = trio.CancelScope()
        self.after_commit, self.after_turn = [], []

    async def call(self, work, need=Need.NOTHING):
        await trio.lowlevel.checkpoint()
        node = self._node
        node.world.run(max(0, self._origin + trio.current_time() - node.world.now))
        try:
            return node.do(work, need)
        finally:
            for watcher in (*self.after_turn, *self.after_commit):
                watcher(node.core)
            self._timer.deadline = math.inf if node.due is None else node.due - self._origin + 0.01

    submit = insist = call

    async def run(self):
        while True:
            self._timer = trio.CancelScope()
            await self.call(lambda core: None)
            with self._timer:
                await trio.sleep_forever()


def in_shell(node, main):
    """Runs `main(turns, nursery)` in virtual time, while errands are carried out."""

    async def shell():
        async with trio.open_nursery() as nursery:
            turns = VirtualTurns(node)
            ErrandRunner(nursery, turns)
            nursery.start_soon(turns.run)
            result = await main(turns, nursery)
            await turns.call(lambda core: None)
            nursery.cancel_scope.cancel()
        return result

    try:
        return trio.run(shell, clock=MockClock(autojump_threshold=0))
    except ExceptionGroup as group:
        raise group.exceptions[0] from None


def work(node, seconds=600):
    in_shell(node, lambda turns, nursery: trio.sleep(seconds))


class Model:
    def __init__(self, *answers, words=""):
        self.answers, self.prompts = list(answers), []
        self.words, self.dialogues = words, []

    async def propose(self, path, prompt):
        self.prompts.append(prompt)
        answer = self.answers.pop(0)
        if answer is HANG:
            await HANG()
        if isinstance(answer, Refusal):
            raise answer
        return answer if isinstance(answer, Answer) else Answer(answer, 100)

    async def write(self, path, prompt, on_text):
        """It has nothing to say, unless a test gives it `words`."""
        self.dialogues.append(prompt)
        return Answer(None, 0, text=self.words)


def converse(node, model, request="do it", actor=ASSISTANT):
    """Answers as `agent.ask` does."""
    use_a_model(node)
    job = in_shell(node, lambda turns, _: AgentLoop(turns, model).ask(actor, new_id(), request))
    return node.do(lambda core: show_answer(core, job))


def use_a_model(node):
    node.do(lambda core: core[Agent].assistant.choose_model(Path("/scripted.gguf")))


def start(node, *steps, actor=ASSISTANT):
    plan = Plan("a test", [PlannedStep(*step) for step in steps], AGENT)
    return node.do(lambda core: core.jobs.open(new_id(), actor, plan)).id


def ending(node, job):
    shown = node.call("job.show", id=job)
    return shown["state"], shown["failure"]


def steps_of(node, job):
    return node.call("job.show", id=job)["steps"]


def states(node, job):
    return ["held" if step["held"] else step["state"] for step in steps_of(node, job)]


def grant(node, action, tier=4, **scope):
    """Returns the id of the first grant, which for a contact is their own."""
    return node.call("grant.give", action=action, tier=tier, **scope)[0]["id"]


def revoke_all(node, action):
    for each in node.call("grant.list"):
        if each["action"] == action:
            node.call("grant.revoke", id=each["id"])


def limit(node, scope, resource, amount, **window):
    node.call("limit.set", scope=scope, resource=resource, amount=amount, **window)


def used(node, scope, resource):
    return node.do(lambda core: core.gate.budgets.used(scope, resource))


def peer(node, name, via=AGENT):
    return Actor(f"peer:{node.core[Mail].book.resolve(name).keys[0]}", via)


class Setting(Arguments):
    text: str = ""


class Pump(ExternalAction):
    """Each method takes its next answer from a list: a value, an exception, or a function."""

    name = "pump.start"
    summary = "Start the pump"
    provider = "pump"
    arguments = Setting
    trouble = None

    def __init__(self, **traits):
        self.cost, self.answers, self.findings, self.undoings = {}, [], [], []
        self.calls, self.undone = [], []
        vars(self).update(traits)

    def describe(self, args):
        return self.summary

    def estimate(self, args):
        return self.cost

    def unavailable(self):
        return self.trouble

    async def execute(self, permit, args):
        self.calls.append((permit.step_id, args.text))
        return await _next(self.answers, DONE)

    async def look_up(self, permit, args):
        return await _next(self.findings, None)

    async def compensate(self, permit, args):
        await _next(self.undoings, None)
        self.undone.append(args.text)


def search_engine(**traits):
    """A read whose arguments a third party sees."""
    web = {"name": "web.search", "provider": "web", "discloses_to": ["the search engine"]}
    return Pump(effect=Effect.READ, **web | traits)


async def _next(script, otherwise):
    answer = script.pop(0) if script else otherwise
    if isinstance(answer, Exception):
        raise answer
    return await answer() if inspect.iscoroutinefunction(answer) else answer


def plug(node, provider):
    node.providers.append(provider)
    node.core.executor.catalogue.register(provider)
    return provider
