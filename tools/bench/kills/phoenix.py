"""A daemon that is cheap to kill, since each life is forked from a parent that did the imports.

Imports are most of a start, and touch nothing that a kill could harm. The rest is `waypost run`.
"""

import os
import signal
import subprocess
import sys
from importlib import import_module

import trio

from ....providers.contract.errors import Refusal
from ...stage import Daemon

_IMPORTED = ("waypost.daemon.serve.node", "waypost.providers.meshtastic.link", "jsonschema")
_BE_PARENT = f"from {__name__} import be_parent; be_parent()"


class Phoenix(Daemon):
    """`process` is the parent. A line on its input begins a life, and the next line ends it."""

    async def launch(self) -> None:
        if self.process is None:
            with self.log.open("ab") as log:
                self.process = await trio.lowlevel.open_process(
                    [sys.executable, "-c", _BE_PARENT, "--home", str(self.home.path), "run"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                )
        await self._tell_parent()

    async def crash(self) -> None:
        if int(await self._tell_parent()) != -signal.SIGKILL:
            raise Refusal("failed", f"{self.name} died by itself: {self.log.read_text().strip()}")

    async def kill(self) -> None:
        if self.process and self.process.stdio:
            with trio.CancelScope(shield=True):
                await self.process.stdio.send_eof()
                await self.process.wait()
                await self.process.stdio.aclose()
            self.process = None

    async def _tell_parent(self) -> bytes | bytearray:
        assert self.process and self.process.stdio
        await self.process.stdio.send_all(b"\n")
        return await self.process.stdio.receive_some()


def be_parent() -> None:
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # As `waypost run` does before its imports.
    for name in _IMPORTED:
        import_module(name)
    from ...cli import main

    while sys.stdin.readline():
        if not (child := os.fork()):
            main(prog_name="waypost")
        os.write(sys.stdout.fileno(), b"%d" % child)
        sys.stdin.readline()
        os.kill(child, signal.SIGKILL)
        os.write(sys.stdout.fileno(), b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
