"""Tells systemd that the daemon is ready, and that its core still takes turns."""

import os
import socket
from contextlib import suppress

import trio

from ..providers.contract.errors import Refusal
from .turns import Turns


async def report_to_supervisor(turns: Turns) -> None:
    """Call once the socket is up. With no supervisor it does nothing."""
    _notify(b"READY=1")
    if watchdog_us := os.environ.get("WATCHDOG_USEC"):
        while True:
            await trio.sleep(int(watchdog_us) / 1e6 / 3)
            # A turn that is refused still proves that nothing hangs; a restart would not mend it.
            with suppress(Refusal):
                await turns.call(lambda core: None)
            _notify(b"WATCHDOG=1")


def _notify(state: bytes) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as supervisor:
            supervisor.sendto(state, "\0" + address[1:] if address[0] == "@" else address)
