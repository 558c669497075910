"""Keeps the node's chosen model running beside the core, which never waits for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import trio

from ....providers.contract.errors import Refusal
from ....providers.contract.models import Answer, Prompt
from ....providers.models.local import LocalModel
from ...kernel.config import ModelLimits


class ModelHost:
    def __init__(self, nursery: trio.Nursery, limits: ModelLimits) -> None:
        self._nursery = nursery
        self._limits = limits
        self._model: LocalModel | None = None
        self._serves: tuple[Path, str] | None = None
        self._life = trio.CancelScope()

    @property
    def loaded(self) -> bool:
        return bool(self._model and self._model.loaded)

    def _model_for(self, path: Path, domain: str) -> LocalModel:
        """A process serves one privacy domain, so none can learn of another from its cache."""
        if self._model is None or self._serves != (path, domain):
            self._life.cancel()
            self._model, self._life = LocalModel(path, self._limits.idle_s), trio.CancelScope()
            self._serves = path, domain
            self._nursery.start_soon(_keep, self._model, self._life)
        return self._model

    async def propose(self, path: Path, prompt: Prompt) -> Answer:
        with self._patience() as start_afresh:
            return await self._model_for(path, prompt.domain).propose(prompt, start_afresh)

    async def write(self, path: Path, prompt: Prompt, on_text: Callable[[str], None]) -> Answer:
        def pass_on(text: str) -> None:
            start_afresh()
            on_text(text)

        with self._patience() as start_afresh:
            return await self._model_for(path, prompt.domain).write(prompt, pass_on)

    @contextmanager
    def _patience(self) -> Iterator[Callable[[], None]]:
        """Stops a model that makes no progress. What it yields restarts the time limit."""

        def start_afresh() -> None:
            limit.relative_deadline = self._limits.timeout_s

        with trio.move_on_after(self._limits.timeout_s) as limit:
            yield start_afresh
        if limit.cancelled_caught:
            raise Refusal(
                "timeout",
                f"the model was stopped after {self._limits.timeout_s:g} s; "
                "pull a smaller one, or raise model.timeout_s in config.toml",
            )


async def _keep(model: LocalModel, life: trio.CancelScope) -> None:
    with life:
        await model.run()
