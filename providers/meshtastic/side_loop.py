"""An asyncio loop in a thread beside trio, for a library that needs one."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import trio

T = TypeVar("T")

_WIND_DOWN_S = 2
_STOPPED = "the connection was closed"


class SideLoop:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._trio = trio.lowlevel.current_trio_token()
        self._is_stopped = False

    async def call(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine on the loop. Cancelling the call cancels it, without waiting.

        A call that the loop does not live to finish raises `ConnectionError`.
        """
        if self._is_stopped:
            coroutine.close()
            raise ConnectionError(_STOPPED)
        done = trio.Event()
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        future.add_done_callback(lambda _: self.tell_trio(done.set))
        try:
            await done.wait()
        finally:
            future.cancel()
        if future.cancelled():
            raise ConnectionError(_STOPPED)
        return future.result()

    def stop(self) -> None:
        self._is_stopped = True
        self._loop.call_soon_threadsafe(self._loop.stop)

    def tell_trio(self, callback: Callable[[], object]) -> None:
        """From any thread. The callback must not raise: that would end trio's whole run."""
        with suppress(trio.RunFinishedError):
            self._trio.run_sync_soon(callback)


@asynccontextmanager
async def side_loop() -> AsyncIterator[SideLoop]:
    """Leaving the block cancels the loop's tasks, and gives them a moment to clean up."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()

    def run() -> None:
        with runner:
            loop.run_forever()

    thread = threading.Thread(target=run, name="asyncio", daemon=True)
    thread.start()
    side = SideLoop(loop)
    try:
        yield side
    finally:
        side.stop()
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(thread.join, _WIND_DOWN_S)
