"""The real agent loop on a virtual node, with a model that reads from a script."""

from pathlib import Path

import trio

from waypost.daemon.agent.grants import ASSISTANT
from waypost.daemon.agent.service import Agent
from waypost.daemon.agent.thinking.agent_loop import AgentLoop
from waypost.daemon.kernel.words.ids import new_id
from waypost.daemon.shell.keeper import Need
from waypost.daemon.shell.turns import Turns
from waypost.providers.contract.models import Answer, Call


class Script:
    """Stands in for both the shell's turns and its model."""

    until = Turns.until

    def __init__(self, node, answers):
        self._node = node
        self.answers = [each if isinstance(each, Answer) else Answer(each, 1) for each in answers]

    async def call(self, work, need=Need.NOTHING):
        return self._node.do(work, need)

    submit = call

    async def propose(self, path, prompt):
        return self.answers.pop(0)


def ask(node, *answers, request="do it", actor=ASSISTANT, dry_run=False):
    if node.core[Agent].assistant.model_path is None:
        node.do(lambda core: core[Agent].assistant.choose_model(Path("/scripted.gguf")))
    script = Script(node, answers)
    job = trio.run(AgentLoop(script, script).ask, actor, new_id(), request, dry_run)
    assert not script.answers
    return job.id


def tell(to, text="gate open"):
    return Call("message.send", {"to": to, "text": text})


def remind(when, text="tea"):
    return Call("reminder.create", {"text": text, "when": when})


def then_ask_again(tool, **args):
    return Answer(Call(tool, args), 1, wants_results=True)


def grant_id(node, action):
    agents = (each for each in node.call("grant.list") if "agent" in each["actor"])
    return next(each["id"] for each in agents if each["action"] == action)


def receive(node, sender, text):
    sender.send(node.config.name, text)
    node.world.meet(node, sender, for_s=120)
    assert text in node.texts()
