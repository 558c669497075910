"""Has a model answer in words, and shows them as they come. Only the whole text is recorded."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

import trio

from ....providers.contract.errors import Refusal
from ....providers.contract.models import Answer, Prompt


class LiveText:
    """The words so far of one job's answer. Models serve only one job at a time."""

    def __init__(self) -> None:
        self._job, self._text = "", ""
        self.grown = trio.Event()
        """Take it before reading. It is set by the next piece."""

    def of(self, job_id: str) -> str:
        return self._text if job_id == self._job else ""

    async def reply(
        self,
        job_id: str,
        prompt: Prompt,
        propose: Callable[[], Awaitable[Answer]],
        write: Callable[[Callable[[str], None]], Awaitable[Answer]],
    ) -> Answer:
        """To a dialogue: a call if a tool fits, and otherwise words."""
        self._job, choice = job_id, Answer(None, 0)
        try:
            if prompt.tools and (choice := await propose()).call:
                return choice
            words = await write(self._add)
        except Refusal as refusal:
            if refusal.code != "request_too_long":
                raise
            words = Answer(None, 0, text=str(refusal), is_cut=True)
        finally:
            self._job, self._text = "", ""
        return replace(words, tokens=choice.tokens + words.tokens)

    def _add(self, piece: str) -> None:
        self._text += piece
        self.grown.set()
        self.grown = trio.Event()
