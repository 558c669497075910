"""Real daemons on virtual radios, for the demo, benchmarks and tests."""

import json
import os
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any, TypeVar

import trio

from ..daemon.kernel.home import Home
from ..daemon.serve import node
from ..daemon.serve.rpc import client
from ..providers.contract.errors import Refusal
from ..providers.notifiers import HOST_ALERTS
from .radios.strangers import Crowd
from .radios.virtual import VirtualRadios, virtual_radios

T = TypeVar("T")

_POLL_S = 0.05


class Daemon:
    """One node's home, and the process that runs it."""

    def __init__(self, name: str, home: Home) -> None:
        self.name = name
        self.home = home
        self.log = home.path / "daemon.log"
        self.process: trio.Process | None = None
        self.command = [sys.executable, "-m", "waypost.tools.cli", "--home", str(home.path)]

    async def start(self) -> None:
        await self.launch()
        await self.answers()

    async def launch(self) -> None:
        with self.log.open("ab") as log:
            self.process = await trio.lowlevel.open_process(
                [*self.command, "run"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {HOST_ALERTS: "0"},
            )

    async def answers(self) -> None:
        while self.process and self.process.poll() is None:
            with suppress(Refusal):
                await self.call("status")
                return
            await trio.sleep(0.01)
        raise Refusal("failed", f"{self.name} did not start: {self.log.read_text().strip()}")

    async def kill(self) -> None:
        """As `kill -9` does."""
        if self.process:
            self.process.kill()
            with trio.CancelScope(shield=True):
                await self.process.wait()

    async def call(self, method: str, /, **params: object) -> Any:
        request = partial(client.call, self.home, method, **params)
        return await trio.to_thread.run_sync(request, abandon_on_cancel=True)

    async def cli(self, *words: str) -> subprocess.CompletedProcess[bytes]:
        return await trio.run_process(
            [*self.command, *words], capture_stdout=True, capture_stderr=True, check=False
        )

    async def json(self, *words: str) -> Any:
        done = await self.cli(*words, "--json")
        if done.returncode:
            raise Refusal("failed", done.stderr.decode().strip().removeprefix("waypost: "))
        return json.loads(done.stdout)

    async def send(self, to: str, text: str, **options: object) -> str:
        args = {"to": to, "text": text, **options}
        return str((await self.call("step.run", action="message.send", args=args))["id"])

    async def texts(self) -> list[str]:
        return [letter["text"] for letter in await self.call("mail.inbox")]

    async def state(self, step_id: str) -> str:
        return str((await self.call("trace", id=step_id))["state"])

    async def reaches(self, step_id: str, state: str) -> None:
        while await self.state(step_id) != state:
            await trio.sleep(_POLL_S)

    async def links_are(self, state: str) -> None:
        while any(link["state"] != state for link in (await self.call("status"))["links"]):
            await trio.sleep(_POLL_S)


class Stage:
    """With `strangers`, each node's radio is in a crowd of its own."""

    def __init__(
        self, folder: Path, radios: VirtualRadios, cast: type[Daemon], strangers: bool
    ) -> None:
        self._cast = cast
        self._has_strangers = strangers
        self.crowds: dict[str, Crowd] = {}
        """By the name of the node in their midst."""
        self.folder = folder
        self.radios = radios
        self.daemons: list[Daemon] = []

    def make(self, name: str, *links: str, http: str | None = None) -> Daemon:
        """A node that is not running yet."""
        daemon = self._cast(name, Home(self.folder / name))
        node.create(daemon.home, name, links, http)
        self.daemons.append(daemon)
        for radio in self.radios if self._has_strangers else ():
            if radio.url in links and name not in self.crowds:
                self.crowds[name] = Crowd(self.radios.air, radio.model)
        return daemon

    async def team(self, *names: str, http: str | None = None) -> list[Daemon]:
        """Running nodes, each on a radio, who hold each other's cards and are out of range."""
        team = [self.make(name, (await self.radios.start(name)).url, http=http) for name in names]
        await self.start(*team)
        await introduce(*team)
        return team

    async def start(self, *daemons: Daemon) -> None:
        """Returns when their links are up, and each has just heard the strangers around it."""
        async with trio.open_nursery() as nursery:
            for daemon in daemons:
                nursery.start_soon(daemon.start)
        for daemon in daemons:
            await daemon.links_are("up")
            if crowd := self.crowds.get(daemon.name):
                crowd.be_heard()

    def meet(self, one: Daemon, other: Daemon) -> None:
        """Brings two radios into range, where one happens to send its ordinary position."""
        self.radios.connect(one.name, other.name)
        self.radios[other.name].send_position()

    def part(self, one: Daemon, other: Daemon) -> None:
        self.radios.disconnect(one.name, other.name)


async def introduce(*daemons: Daemon) -> None:
    for one, other in permutations(daemons, 2):
        await one.call("contact.add", card=(await other.call("contact.card"))["card"])


async def until(check: Callable[[], Awaitable[T]]) -> T:
    """Polls until the answer is true, and returns it."""
    while not (answer := await check()):
        await trio.sleep(_POLL_S)
    return answer


@asynccontextmanager
async def open_stage(
    folder: Path, cast: type[Daemon] = Daemon, *, strangers: bool = False, **radio_settings: Any
) -> AsyncIterator[Stage]:
    async with virtual_radios(**radio_settings) as radios:
        stage = Stage(folder, radios, cast, strangers)
        try:
            yield stage
        finally:
            for daemon in stage.daemons:
                await daemon.kill()
