"""Real LXMF nodes, each in a process of its own, that can reach only each other, on loopback."""

import json
import socket
import subprocess
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import trio

from ...providers.contract.errors import Refusal

_SCRIPT = Path(__file__).with_name("lxmf_node.py")
_PATIENCE_S = 180
_CONFIG = """
[reticulum]
enable_transport = No
share_instance = No
discover_interfaces = No
autoconnect_discovered_interfaces = 0
[logging]
loglevel = 2
[interfaces]
[[Loopback]]
enabled = Yes
"""
_SERVER = "type = TCPServerInterface\nlisten_ip = 127.0.0.1\nlisten_port = {}\n"
_CLIENT = "type = TCPClientInterface\ntarget_host = 127.0.0.1\ntarget_port = {}\n"
# Reticulum's own least, which is what it uses on LoRa.
_SMALL_PACKETS = "fixed_mtu = 500\n"


class LxmfNode:
    def __init__(self, process: trio.Process, folder: Path, port: int) -> None:
        self.process = process
        self.port = port
        self.key = ""
        self._folder = folder

    async def call(self, method: str, *arguments: object) -> Any:
        """One of the methods in `lxmf_node.py`."""
        assert self.process.stdin
        await self.process.stdin.send_all(json.dumps([method, *arguments]).encode() + b"\n")
        with trio.move_on_after(_PATIENCE_S):
            return await self.answer()
        raise Refusal("failed", f"LXMF did not finish {method!r}; try again on a quiet machine")

    async def meet(self, other: "LxmfNode") -> None:
        """One announce each."""
        for speaker, listener in (self, other), (other, self):
            await speaker.call("announce")
            await listener.call("wait_for_path", speaker.key)

    async def expect(self, texts: Sequence[str]) -> None:
        if sorted(await self.call("received", len(texts))) != sorted(texts):
            raise Refusal("failed", "LXMF did not deliver each text once, so no figure is fair.")

    async def answer(self) -> Any:
        assert self.process.stdout
        line = b""
        async for part in self.process.stdout:
            if (line := line + part).endswith(b"\n"):
                return json.loads(line)
        raise Refusal("failed", f"LXMF stopped: {(self._folder / 'errors').read_text()[-400:]}")


@asynccontextmanager
async def lxmf_node(
    scratch: Path, *roles: str, dials: LxmfNode | None = None
) -> AsyncIterator[LxmfNode]:
    """A `store` keeps mail for others, `files` keeps its own on disk, `tapped` notes packets."""
    folder, port = Path(mkdtemp(dir=scratch)), dials.port if dials else _free_port()
    interface = _CLIENT + _SMALL_PACKETS * ("tapped" in roles) if dials else _SERVER
    (folder / "config").write_text(_CONFIG + interface.format(port))
    with (folder / "errors").open("wb") as errors:
        process = await trio.lowlevel.open_process(
            [sys.executable, "-P", _SCRIPT, folder, *roles],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
        )
    try:
        node = LxmfNode(process, folder, port)
        node.key = await node.answer()
        yield node
    finally:
        process.kill()
        with trio.CancelScope(shield=True):
            await process.wait()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
