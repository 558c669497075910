"""How long a call for help waits while a large hub does its heaviest operations."""

import base64
import json
import os
import time
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from typing import Any

import trio

from ...daemon.agent.instances.workspace import MAX_CAP_BYTES
from ...daemon.agent.packages.archive import pack
from ...daemon.agent.packages.bundle import Bundle
from ...daemon.agent.packages.store import DEFAULT, bundled
from ...daemon.kernel.home import Home
from ...daemon.serve import node
from ...daemon.serve.rpc import client
from ..stage import Daemon, open_stage
from . import Bench, Figure
from .grown import contact_name, grow
from .rpc import fill_record
from .size import USUAL

_TARGET_S = 0.5
_ROWS = 100_000
_BETWEEN_CALLS_S = 0.05
_APP = """
name: stock
records:
  items:
    key: item
    keep: 100000
    fields: {item: text, quantity: number, place: text}
forms:
  add: {adds: items}
  empty: {do: {update: items, where: quantity > 0, with: {quantity: 0}}}
view:
  - metric: sum(items, quantity)
"""
_UPGRADED = "version: 2" + _APP.replace("place: text", 'place: text, note: "text?"')


async def measure(bench: Bench) -> list[Figure]:
    async with open_stage(bench.folder) as stage:
        hub = stage.make("Hub", (await stage.radios.start("Hub")).url)
        grow(hub.home, USUAL, "the north gate is open")
        with closing(node.open_core(hub.home)) as core:
            core.perform(fill_record)
        await stage.start(hub)
        return await longest_waits(hub, _ROWS)


async def longest_waits(hub: Daemon, rows: int) -> list[Figure]:
    figures = []
    # In another process, so that reading a large answer does not hold up the one who calls.
    with ProcessPoolExecutor(1, get_context("spawn")) as elsewhere:
        await _call_for_help(hub)
        for what, method, params in _operations(rows):
            heavy = elsewhere.submit(_time_call, hub.home, method, params)
            wait_s = await _longest_wait_s(hub, heavy)
            figures += [
                Figure(f"longest wait behind {what}", wait_s, "s", at_most=_TARGET_S),
                Figure(f"the whole of {what}", heavy.result(), "s"),
            ]
    return figures


def _operations(rows: int) -> Iterator[tuple[str, str, dict[str, Any]]]:
    yield "the first hello", "hello", {}
    yield "the first rpc.discover", "rpc.discover", {}
    for method in "record.verify", "record.rebuild", "mail.inbox", "mail.outbox", "courier.pack":
        yield method, method, {}
    yield "record.export", "record.export", {"with_text": True}

    app = {"name": "stock"}
    lines = (f"item {number},{number % 90 + 1},shed {number % 7}\n" for number in range(rows))
    yield "app.install", "app.install", app | {"source": _APP, "inputs": {}}
    sheet = "item,quantity,place\n" + "".join(lines)
    yield f"app.import of {rows:,} rows", "app.import", app | {"csv": sheet}
    yield "app.view of them", "app.view", app
    yield "app.export of them", "app.export", app
    yield "a button that changes them all", "app.press", app | {"button": "empty"}
    yield "an upgrade of them all", "app.install", app | {"source": _UPGRADED, "inputs": {}}
    yield "app.remove", "app.remove", app

    files = rows // 11
    yield f"agent.import of {files:,} files", "agent.import", {"archive": _package(files)}
    yield "agent.export of them", "agent.export", {"agent": "big", "bundle": True, "sign": True}

    entries, instance = rows // 21, {"instance": "full"}
    yield (
        f"instance.import of {entries:,} files",
        "instance.import",
        {"archive": _instance(entries)},
    )
    for verb in "export", "checkpoint", "restore", "delete":
        yield f"instance.{verb} of them", f"instance.{verb}", instance

    yield "conversation.delete", "conversation.delete", {"name": "Maya"}


def _package(files: int) -> str:
    manifest = {"name": "@hub/big", "version": "1.0.0", "type": "agent", "schema_version": "2.0"}
    manifest |= {"display_name": "Big", "author": "Hub"}
    head = {"manifest.json": json.dumps(manifest).encode(), "prompt.md": b"Read the maps."}
    return _archive(head, "maps", files, size=3000)


def _instance(entries: int) -> str:
    package, entry = (
        bundled()[DEFAULT],
        {"kind": "file", "version": 1, "labels": [[], []], "time": 0},
    )
    index = {"name": "full", "package": DEFAULT, "version": package.version, "skills": {}}
    listed = {
        "cap_bytes": MAX_CAP_BYTES,
        "entries": [entry | {"name": f"map{n}"} for n in range(entries)],
    }
    head = {
        "instance.json": json.dumps(index | listed).encode(),
        "agent.afps-bundle": Bundle(package).write(),
    }
    return _archive(head, "entries", entries, size=5000)


def _archive(head: dict[str, bytes], folder: str, files: int, size: int) -> str:
    more = {f"{folder}/{number}": os.urandom(size) for number in range(files)}
    return base64.b64encode(pack(head | more)).decode()


def _time_call(home: Home, method: str, params: dict[str, Any]) -> float:
    started = time.perf_counter()
    client.call(home, method, **params)
    return time.perf_counter() - started


async def _longest_wait_s(hub: Daemon, heavy: Future[float]) -> float:
    longest_s = await _call_for_help(hub)
    while not heavy.done():
        await trio.sleep(_BETWEEN_CALLS_S)
        longest_s = max(longest_s, await _call_for_help(hub))
    return longest_s


async def _call_for_help(hub: Daemon) -> float:
    """The seconds until it is sealed and on disk. It is then ended, so that none pile up."""
    started = time.perf_counter()
    args = {"text": "hurt at the ford", "to": contact_name(0)}
    step = await hub.call("step.run", action="emergency.call", args=args)
    called = time.perf_counter()
    await hub.call("step.run", action="message.cancel", args={"id": step["id"]})
    # A call that came just then would have waited as the cancellation did.
    return max(called - started, time.perf_counter() - called)
