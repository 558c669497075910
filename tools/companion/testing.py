"""A pytest plugin: two real nodes on virtual radios, for testing a companion app.

Load it with `pytest -p waypost.tools.companion.testing`, or import `two_nodes` in a conftest.py.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pytest
import trio

from ..stage import Daemon, open_stage
from .client import Client


class VirtualNode:
    def __init__(self, daemon: Daemon) -> None:
        self.name = daemon.name
        self.home = daemon.home.path
        self.owner = Client(self.home)
        self.url: str = self.owner.call("status")["http"]["urls"][0]

    def token(self, *allow: str) -> str:
        name = f"app {len(self.owner.call('token.list')) + 1}"
        return str(self.owner.call("token.new", name=name, allow=allow)["token"])

    def client(self, *allow: str) -> Client:
        """Over HTTP, with a new token that is allowed just this."""
        return Client(self.url, self.token(*allow))


@dataclass(frozen=True)
class TwoNodes:
    """They are each other's contacts, and start in range."""

    ana: VirtualNode
    ben: VirtualNode
    part: Callable[[], None]
    meet: Callable[[], None]


@pytest.fixture
def two_nodes(tmp_path_factory: pytest.TempPathFactory) -> Iterator[TwoNodes]:
    ready: Future[tuple[TwoNodes, Callable[[], None]]] = Future()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(trio.run, _run, tmp_path_factory.mktemp("nodes"), ready)
        either: list[Future[Any]] = [ready, running]
        wait(either, return_when=FIRST_COMPLETED)
        if ready.done():
            nodes, stop = ready.result()
            yield nodes
            stop()
        running.result()


async def _run(folder: Path, ready: Future[tuple[TwoNodes, Callable[[], None]]]) -> None:
    in_trio = partial(trio.from_thread.run_sync, trio_token=trio.lowlevel.current_trio_token())
    async with open_stage(folder, preset="SHORT_TURBO", region="US") as stage:
        ana, ben = await stage.team("Ana", "Ben", http="127.0.0.1:0")
        stage.meet(ana, ben)
        part, meet = (partial(in_trio, move, ana, ben) for move in (stage.part, stage.meet))
        done = trio.Event()
        nodes = TwoNodes(VirtualNode(ana), VirtualNode(ben), part, meet)
        ready.set_result((nodes, partial(in_trio, done.set)))
        await done.wait()
