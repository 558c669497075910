"""Makes a node, runs it, or works on its record while it is not running."""

import logging
import os
import signal
import sqlite3
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from typing import Any

import trio

from ..mesh import Identity
from ..mesh.identity import SEED_BYTES
from ..providers.contract.errors import Refusal
from ..providers.files import make_folder
from ..providers.links import check_url, open_link
from ..providers.notifiers import notifiers
from . import api
from .agents.model_host import ModelHost
from .config import Config, load_config, new_config
from .core import Core
from .home import Home
from .rpc import server
from .secret_store import IDENTITY, read_named, read_secrets, write_secrets
from .shell.conversation import Conversations
from .shell.errand_runner import ErrandRunner
from .shell.feed import Feed
from .shell.host_time import read_host_time
from .shell.question_runner import QuestionRunner
from .shell.sensor_feeds import SensorFeeds
from .shell.supervisor import report_to_supervisor
from .shell.switchboard import Switchboard
from .turns import Turns, read_only, rolled_back
from .words.addresses import Address
from .words.names import tidy_name

_GOODBYE_S = 5.0

log = logging.getLogger(__name__)


def create(home: Home, name: str, links: Sequence[str], http: str | None = None) -> Identity:
    name = tidy_name(name)
    for url in links:
        check_url(url)
    listen = "" if http is None else str(Address.parse(http))
    if home.secrets.exists() or home.record.exists():
        raise Refusal(
            "node_exists", f"{home.path} already holds a node; edit its config.toml, or use --home"
        )
    make_folder(home.path, 0o700)
    seed = os.urandom(SEED_BYTES)
    home.write(home.config, new_config(name, links, listen).encode())
    write_secrets(home, {IDENTITY: seed})  # Last, since this file is what makes it a node.
    return Identity(seed)


def run(home: Home) -> None:
    """Until SIGINT or SIGTERM."""
    home.require_node()
    with home.locked():
        try:
            trio.run(_serve, home, open_core(home))
        except ExceptionGroup as group:
            if isinstance(refusal := group.exceptions[0], Refusal):
                raise refusal from None
            raise


def call_offline(home: Home, name: str, params: Mapping[str, Any]) -> Any:
    """Runs an operation that needs no daemon on the record itself."""
    with home.locked(), closing(open_core(home, offline=True)) as core:
        work = api.find(name).bind(params)
        if fault := home.write_fault():
            return read_only(core, work, fault)
        try:
            return core.perform(work)
        except sqlite3.Error as error:
            raise rolled_back(error) from None


def call_blank(name: str, params: Mapping[str, Any]) -> Any:
    """Runs an operation on an empty node in memory, as when an author checks an app."""
    identity = Identity(os.urandom(SEED_BYTES))
    with closing(Core(":memory:", Config(name="blank"), identity, read_host_time)) as core:
        return core.perform(api.find(name).bind(params))


def open_core(home: Home, offline: bool = False) -> Core:
    """Offline, nothing would run an outside provider, so it is given none."""
    config, identity = load_config(home.config), Identity(read_secrets(home)[IDENTITY])
    if config.timezone:
        os.environ["TZ"] = config.timezone
        time.tzset()
    if not home.record.exists():
        home.write(home.record, b"")
    providers = [] if offline else notifiers(config.alerts.termux, config.alerts.command)
    secret = partial(read_named, home)
    try:
        core = Core(home.record, config, identity, read_host_time, providers, secret)
    except sqlite3.DatabaseError as error:
        raise Refusal(
            "storage_failed",
            f"{home.record} cannot be opened ({error}); keep it, and check the disk",
        ) from None
    if not offline:
        core.runs.warm_up()
    return core


async def _serve(home: Home, core: Core) -> None:
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with running(home, core):
            await anext(signals)
    log.info("stopped")


@asynccontextmanager
async def running(home: Home, core: Core) -> AsyncIterator[None]:
    """The node answers calls for as long as this block lasts."""
    config = core.config
    credentials = {name: each for name, each in read_secrets(home).items() if name != IDENTITY}
    links = {url: open_link(url, config.channel, credentials) for url in config.links}
    switchboard = Switchboard(links)
    turns = Turns(core, switchboard.transmit, home.write_fault)
    async with trio.open_nursery() as nursery:
        conversations = Conversations(turns, ModelHost(nursery, config.model))
        runtime = api.Runtime(turns, conversations, links, Feed(turns))
        ErrandRunner(nursery, turns)
        nursery.start_soon(QuestionRunner(turns, conversations.take_up).run)
        nursery.start_soon(turns.run)
        nursery.start_soon(switchboard.run, turns)
        nursery.start_soon(SensorFeeds(turns, credentials).run)
        if config.http.listen:
            from .web.server import serve_http

            await nursery.start(serve_http, home, config.http, runtime)
        await nursery.start(server.serve, home, runtime)
        nursery.start_soon(report_to_supervisor, turns)
        log.info("%s is running in %s", config.name, home.path)
        yield
        with trio.move_on_after(_GOODBYE_S), suppress(Refusal):
            await turns.call(lambda core: core.record.save_hints())
        nursery.cancel_scope.cancel()
