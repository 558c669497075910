"""A model in a child process, so that it can be killed and costs no memory while unused."""

import json
import math
import signal
import subprocess
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import trio

from ..contract.errors import Refusal
from ..contract.models import Answer, Prompt
from . import pipe

MAX_REQUEST_CHARS = 2000


class LocalModel:
    """The model in a GGUF file. Keep `run` going for as long as it may be asked.

    Asking raises `Refusal` if the model cannot load or dies, and cancelling stops its work.
    """

    def __init__(self, path: Path, idle_s: float = 300) -> None:
        self._path = path
        self._idle_s = idle_s
        self._child: trio.Process | None = None
        self._turn = trio.Lock()
        self._idle_timer = trio.CancelScope()

    @property
    def pid(self) -> int | None:
        """The process that holds the model, if there is one."""
        return self._child.pid if self._child and self._child.poll() is None else None

    @property
    def loaded(self) -> bool:
        return self.pid is not None

    async def run(self) -> None:
        """Unloads the model whenever it has been idle, and when cancelled."""
        try:
            while True:
                with self._idle_timer:
                    await trio.sleep_forever()
                self._idle_timer = trio.CancelScope()
                if not self._turn.locked():
                    async with self._turn:
                        await self._unload()
        finally:
            await self._unload()

    async def propose(
        self, prompt: Prompt, on_progress: Callable[[], None] = lambda: None
    ) -> Answer:
        """The first reading of the tools can take minutes, and calls `on_progress` as it goes."""
        if len(prompt.request) > MAX_REQUEST_CHARS:
            raise Refusal(
                "request_too_long",
                f"The request has {len(prompt.request)} characters; "
                f"shorten it to {MAX_REQUEST_CHARS}.",
            )
        return await self._ask(replace(prompt, dialogue=()), lambda _text: on_progress())

    async def write(self, prompt: Prompt, on_text: Callable[[str], None]) -> Answer:
        """Continues the dialogue. `on_text` gets each piece as it is written."""
        return await self._ask(prompt, on_text)

    async def _ask(self, prompt: Prompt, on_progress: Callable[[str], None]) -> Answer:
        async with self._turn:
            try:
                child = await self._load()
                reply = await self._exchange(child, pipe.encode(prompt), on_progress)
            except BaseException:
                await self._unload()
                raise
            self._idle_timer.deadline = trio.current_time() + self._idle_s
        return pipe.decode_answer(reply)

    async def _load(self) -> trio.Process:
        if self._child and self.loaded:
            return self._child
        await self._unload()
        # Its own session keeps the terminal's Ctrl-C for the daemon, which then stops the child.
        child = self._child = await trio.lowlevel.open_process(
            pipe.command(self._path),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        pipe.decode(await self._exchange(child, b"", lambda _text: None))
        return child

    async def _exchange(
        self, child: trio.Process, question: bytes, on_progress: Callable[[str], None]
    ) -> bytes:
        assert child.stdio
        unread = b""
        try:
            await child.stdio.send_all(question)
            async for chunk in child.stdio:
                *lines, unread = (unread + chunk).split(b"\n")
                for line in lines:
                    if (text := json.loads(line).get(pipe.PROGRESS)) is None:
                        return line
                    on_progress(text)
        except (trio.BrokenResourceError, trio.ClosedResourceError):
            pass
        status = await child.wait()
        ending = "was killed" if status == -signal.SIGKILL else f"stopped (status {status})"
        raise Refusal(
            "model_crashed",
            f"The model {self._path.stem} {ending}; ask again, "
            "and if it is short of memory, choose a smaller one with `waypost model pull`.",
        )

    async def _unload(self) -> None:
        child, self._child = self._child, None
        self._idle_timer.deadline = math.inf
        if child:
            assert child.stdio
            child.kill()
            # A process stuck on a failing SD card outlasts even SIGKILL; do not wait with it.
            with trio.move_on_after(5, shield=True):
                await child.stdio.aclose()
                await child.wait()
