"""The assistant, packages and their instances, clients' sessions, and the tools that they use."""

from collections.abc import Sequence
from typing import Self

from ..core import Core
from ..kernel.part import Actions, Chore, Service, Stage
from ..mail.service import Mail
from .autonomy.procedures import Procedures
from .instances import Indexer, Instances, Runs
from .instances.wakes import Wakes
from .packages.store import PackageStore
from .planning.assistant import Assistant
from .planning.questions import Questions
from .sessions import CallClient, Sessions
from .tools.changes import change_actions
from .tools.subagents import Delegate
from .tools.tool_servers import ToolServers
from .tools.workspace import workspace_actions


class Agent(Service):
    def __init__(self, core: Core) -> None:
        self._core = core
        record, executor, jobs = core.record, core.executor, core.jobs
        self.packages = PackageStore(record, core.identity.shared_secret(core.identity.key))
        self.instances = Instances(core, self.packages)
        self.indexer = Indexer(record, core[Mail].feed)
        self.procedures = Procedures(record, jobs, self.instances)
        self.runs = runs = Runs(core, self.instances, self.procedures.plan_for)
        self.wakes = Wakes(core, runs)
        self.assistant = Assistant(core, runs)
        self.questions = Questions(jobs, core.gate, runs)
        self.sessions = Sessions(core, runs, self.assistant, self.questions)
        self.tool_servers = ToolServers(record, executor, core.secret)
        core.gate.budgets.sponsors = runs.sponsors

    def actions(self) -> Actions:
        core, executor = self._core, self._core.executor
        return [
            *workspace_actions(executor.steps, self.runs, core[Mail].book.actor_label),
            CallClient(),
            *change_actions(executor, self.runs, self.procedures),
            Delegate(executor, core.jobs, self.runs),
        ]

    def chores(self) -> Sequence[Chore]:
        return [
            Chore(Stage.DUE, self.tool_servers.advance),
            Chore(Stage.STEPS, self.questions.advance),
            Chore(Stage.STEPS, self.sessions.advance),
            Chore(Stage.REACT, self.wakes.advance, self.wakes.wake_at, is_deadline=False),
            Chore(Stage.REACT, self.indexer.advance, self.indexer.wake_at, is_deadline=False),
        ]

    def take_over(self, former: Self) -> None:
        self.questions.take_over(former.questions)
