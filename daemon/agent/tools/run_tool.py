"""What the actions that belong to a package's run have in common."""

from typing import TypeVar

from ....providers.contract.actions import Arguments, LocalAction
from ...core import Core
from ..instances import Runs

A = TypeVar("A", bound=Arguments)


class RunTool(LocalAction[A]):
    """It takes no instance as an argument, but finds that from its own step."""

    provider = "workspace"

    def __init__(self, core: Core, runs: Runs) -> None:
        self._core, self._steps = core, core.executor.steps
        self._runs, self._instances = runs, runs.instances
