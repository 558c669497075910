"""Tells systemd that the daemon is ready, how its links stand, and that its core takes turns."""

import math
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import trio

from ...providers.contract.errors import Refusal
from ..core import Core
from ..shell.turns import Turns


async def report_to_supervisor(turns: Turns) -> None:
    """Call once the socket is up. With no supervisor it does nothing."""
    _notify("READY=1")
    if watchdog_us := os.environ.get("WATCHDOG_USEC"):
        await _Reporter(turns, int(watchdog_us) / 1e6).run()


@contextmanager
def feeding_watchdog() -> Iterator[None]:
    """For long work between two runs of the core, such as a salvage."""
    is_done = threading.Event()

    def feed(every_s: float) -> None:
        while True:
            _notify("WATCHDOG=1")
            if is_done.wait(every_s):
                return

    if watchdog_us := os.environ.get("WATCHDOG_USEC"):
        threading.Thread(target=feed, args=[int(watchdog_us) / 2e6]).start()
    try:
        yield
    finally:
        is_done.set()


class _Reporter:
    """Feeds the watchdog after turns that happen anyway, and asks for one only if none comes."""

    def __init__(self, turns: Turns, watchdog_s: float) -> None:
        self._turns = turns
        self._watchdog_s = watchdog_s
        self._fed_at = -math.inf
        self._waiting = trio.CancelScope()
        self._status = ""

    async def run(self) -> None:
        self._turns.after_turn.append(self._after_turn)
        while True:
            async with trio.open_nursery() as meanwhile:
                meanwhile.start_soon(self._excuse_long_turns)
                # A refused turn still proves that nothing hangs; a restart would not mend it.
                with suppress(Refusal):
                    await self._turns.call(lambda core: None)
                meanwhile.cancel_scope.cancel()
            with trio.CancelScope() as self._waiting:
                self._feed()
                await trio.sleep_forever()

    async def _excuse_long_turns(self) -> None:
        """Feeds it during a long turn, or a snapshot would be cut short again at every start."""
        while True:
            await trio.sleep(self._watchdog_s / 4)
            if self._turns.is_long:
                self._feed()

    def _after_turn(self, core: Core) -> None:
        if trio.current_time() - self._fed_at > self._watchdog_s / 10:
            self._feed()
        links = (f"{url} is {link.name}" for url, link in core.links.items())
        if (status := "; ".join(links)) != self._status:
            self._status = status
            _notify(f"STATUS={status}")

    def _feed(self) -> None:
        self._fed_at = trio.current_time()
        self._waiting.deadline = self._fed_at + self._watchdog_s / 2
        _notify("WATCHDOG=1")


def _notify(state: str) -> None:
    """Never blocks or fails: systemd stops reading while it is itself being upgraded."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as supervisor:
            supervisor.setblocking(False)
            supervisor.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)
