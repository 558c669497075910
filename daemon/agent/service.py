"""The assistant, packages and their instances, clients' sessions, and the tools that they use."""

from collections.abc import Sequence
from typing import Any, Self

from ..core import Core
from ..kernel.part import Actions, Chore, Service, Stage
from ..mail.service import Mail
from .autonomy.procedures import Procedures
from .instances import Indexer, Instances, Runs
from .instances.snapshots import Snapshots
from .instances.wakes import Wakes
from .packages.store import PackageStore
from .planning.assistant import Assistant
from .planning.questions import Questions
from .sessions.actions import CallClient
from .sessions.sessions import Sessions
from .tools.changes import Instruct, LearnSkill, RequestTool, SaveProcedure
from .tools.subagents import Delegate
from .tools.tool_servers import ToolServers
from .tools.workspace import WORKSPACE_TOOLS
from .views import SESSIONS


class Agent(Service):
    def __init__(self, core: Core) -> None:
        self._core = core
        self.packages = PackageStore(core.record, core.identity.shared_secret(core.identity.key))
        self.instances = Instances(core, self.packages)
        self.snapshots = Snapshots(self.instances, self.packages)
        self.indexer = Indexer(core.record, core[Mail].feed)
        self.procedures = Procedures(core.record, core.jobs, self.instances)
        self.runs = runs = Runs(core, self.instances, self.procedures.plan_for)
        self.wakes = Wakes(core, runs)
        self.assistant = Assistant(core, runs)
        self.questions = Questions(core.jobs, core.gate, runs)
        self.sessions = Sessions(core, runs, self.assistant, self.questions)
        self.tool_servers = ToolServers(core.record, core.executor, core.secret)
        core.gate.budgets.sponsors = runs.sponsors

    def actions(self) -> Actions:
        tools: list[Any] = [*WORKSPACE_TOOLS, Instruct, LearnSkill, RequestTool, Delegate]
        saving = SaveProcedure(self._core, self.runs, self.procedures)
        return [*(tool(self._core, self.runs) for tool in tools), saving, CallClient()]

    def chores(self) -> Sequence[Chore]:
        leftovers = self.instances.leftovers
        return [
            Chore(Stage.DUE, self.tool_servers.advance),
            Chore(Stage.STEPS, self.questions.advance),
            Chore(Stage.STEPS, self.sessions.advance, works_on=SESSIONS),
            Chore(Stage.REACT, self.wakes.advance, self.wakes.wake_at, is_deadline=False),
            Chore(Stage.REACT, self.indexer.advance, self.indexer.wake_at, is_deadline=False),
            Chore(Stage.REPORT, leftovers.advance, leftovers.wake_at, is_deadline=False),
        ]

    def take_over(self, former: Self) -> None:
        self.questions.take_over(former.questions)
