"""Keeps the node's chosen model running beside the core, which never waits for it."""

from pathlib import Path

import trio

from ...providers.contract.errors import Refusal
from ...providers.contract.models import Answer, Prompt
from ...providers.models.local import LocalModel
from ..config import ModelLimits


class ModelHost:
    def __init__(self, nursery: trio.Nursery, limits: ModelLimits) -> None:
        self._nursery = nursery
        self._limits = limits
        self._models: dict[Path, LocalModel] = {}

    @property
    def loaded(self) -> bool:
        return any(model.loaded for model in self._models.values())

    async def propose(self, path: Path, prompt: Prompt) -> Answer:
        if path not in self._models:
            self._models[path] = LocalModel(path, self._limits.idle_s)
            self._nursery.start_soon(self._models[path].run)

        def start_afresh() -> None:
            """The limit is on a request, and not on the first reading of the actions."""
            limit.relative_deadline = self._limits.timeout_s

        with trio.move_on_after(self._limits.timeout_s) as limit:
            return await self._models[path].propose(prompt, start_afresh)
        raise Refusal(
            "timeout",
            f"the model was stopped after {self._limits.timeout_s:g} s; "
            "pull a smaller one, or raise model.timeout_s in config.toml",
        )
