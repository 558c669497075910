"""Makes a node, runs it, or works on its record while it is not running."""

import logging
import os
import signal
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from typing import Any

import cbor2
import trio

from ...mesh import Identity
from ...mesh.identity import SEED_BYTES
from ...providers.contract.errors import Refusal
from ...providers.files import make_folder
from ...providers.links import check_url, open_link
from ...providers.notifiers import notifiers
from ..agent.part import serve_agent
from ..core import Core, all_views
from ..kernel.config import Config, load_config, new_config
from ..kernel.home import Home
from ..kernel.record import Record
from ..kernel.record.damage import Damaged, Witness, check_file, is_damage
from ..kernel.record.database import open_database
from ..kernel.record.verify import verify
from ..kernel.secret_store import IDENTITY, read_identity, read_named, read_secrets, write_secrets
from ..kernel.words.addresses import Address
from ..kernel.words.names import tidy_name
from ..sensors.sources import SourceReader
from ..shell.host_time import read_host_time, use_timezone
from ..shell.keeper import REST_S, read_only
from ..shell.turns import Turns, rolled_back
from . import api
from .errand_runner import ErrandRunner
from .link_runner import LinkRunner
from .record_watch import RecordWatch
from .rpc import server
from .supervisor import feeding_watchdog, report_to_supervisor

_GOODBYE_S = 5.0

log = logging.getLogger(__name__)


def create(home: Home, name: str, links: Sequence[str], http: str | None = None) -> Identity:
    name = tidy_name(name)
    for url in links:
        check_url(url)
    listen = "" if http is None else str(Address.parse(http))
    if any(path.exists() for path in (home.secrets, home.record, home.incoming)):
        raise Refusal(
            "node_exists", f"{home.path} already holds a node; edit its config.toml, or use --home"
        )
    make_folder(home.path, 0o700)
    seed = os.urandom(SEED_BYTES)
    home.write(home.config, new_config(name, links, listen).encode())
    write_secrets(home, {IDENTITY: seed})  # This file is what makes it a node.
    # Made here so that the daemon, which may run for months, need not load what migrates it.
    home.write(home.record, b"")
    open_database(home.record).close()
    return Identity(seed)


def run(home: Home) -> None:
    """Runs the daemon until SIGINT or SIGTERM. If its record is found damaged, it starts over."""
    home.require_node()
    with home.locked():
        try:
            turns = trio.run(_serve, home, _open_mended(home))
            while turns.ended.is_set():
                with feeding_watchdog():
                    core = _open_mended(home, turns.damage)
                turns = trio.run(_serve, home, core)
        except ExceptionGroup as group:
            if isinstance(refusal := group.exceptions[0], Refusal):
                raise refusal from None
            raise
    log.info("stopped")


def call_offline(home: Home, name: str, params: Mapping[str, Any]) -> Any:
    """Runs an operation that needs no daemon on the record itself."""
    with home.locked(), closing(open_core(home, offline=True)) as core:
        work = api.find(name).bind(params)
        if fault := home.write_fault():
            return read_only(core, work, fault)
        try:
            result = core.perform(work)
        except sqlite3.Error as error:
            raise rolled_back(error) from None
        if os.geteuid() == home.keeper():
            Witness(home.head).note(core.record.length)
        return result


def salvage_offline(home: Home) -> None:
    from ..upkeep.recovery import mending

    try:
        call_offline(home, "record.verify", {})
    except Damaged as damage:
        with home.locked():
            mending.salvage(home, damage.fault)
    else:
        raise Refusal("not_damaged", "the record is whole, so nothing was done")


def call_blank(name: str, params: Mapping[str, Any]) -> Any:
    """Runs an operation on an empty node in memory, as when an author checks an app."""
    identity = Identity(os.urandom(SEED_BYTES))
    with closing(Core(":memory:", Config(name="blank"), identity, read_host_time)) as core:
        return core.perform(api.find(name).bind(params))


def open_core(home: Home, offline: bool = False) -> Core:
    """An offline core gets no outside providers, since only a daemon runs them."""
    if home.incoming.exists():
        from ..upkeep.recovery import mending

        mending.finish(home)
    config, identity = load_config(home.config), read_identity(home)
    use_timezone(config.timezone)
    check_file(home.record, Witness(home.head).length)
    if not home.record.exists():
        home.write(home.record, b"")
    alerts = config.alerts
    providers = [] if offline else notifiers(alerts.termux, alerts.command, alerts.host)
    secret = partial(read_named, home)
    try:
        core = Core(home.record, config, identity, read_host_time, providers, secret)
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            raise Damaged.by(error) from None
        raise Refusal(
            "storage_failed",
            f"{home.record} cannot be opened ({error}); keep it, and check the disk",
        ) from None
    except (ValueError, TypeError, LookupError, cbor2.CBORError):
        # SQLite does not notice damage within a value, which then fails whatever reads it.
        with closing(Record(home.record, all_views(), read_host_time)) as record:
            verify(record, identity.key)
        raise
    return core


def _open_mended(home: Home, damage: str | None = None) -> Core:
    """Salvages a damaged record first, since a daemon may run unattended."""
    if (is_restoring := home.incoming.exists()) or not damage:
        try:
            return open_core(home)
        except Damaged as damaged:
            damage = damaged.fault
        except Refusal as refusal:
            if not is_restoring or home.incoming.exists():
                raise
            log.error("%s", refusal)
            return _open_mended(home, damage)
    from ..upkeep.recovery import mending

    mending.salvage(home, damage)
    return open_core(home)


async def _serve(home: Home, core: Core) -> Turns:
    """Runs the node until a signal comes or its turns are ended."""

    async def stop_after(event: Callable[[], Awaitable[object]]) -> None:
        await event()
        waiting.cancel_scope.cancel()

    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with running(home, core) as turns, trio.open_nursery() as waiting:
            waiting.start_soon(stop_after, partial(anext, signals))
            waiting.start_soon(stop_after, turns.ended.wait)
    return turns


async def _serve_socket(
    home: Home, runtime: api.Runtime, task_status: trio.TaskStatus[Any]
) -> None:
    """A socket cannot be made on a read-only disk, so there the node starts without it."""
    if home.is_read_only():
        task_status.started()
        task_status = trio.TASK_STATUS_IGNORED
        while home.is_read_only():
            await trio.sleep(REST_S)
    await server.serve(home, runtime, task_status)


@asynccontextmanager
async def running(home: Home, core: Core) -> AsyncIterator[Turns]:
    """The node answers calls for as long as this block lasts."""
    config = core.config
    credentials = {name: each for name, each in read_secrets(home).items() if name != IDENTITY}
    links = {url: open_link(url, config.channel, credentials) for url in config.links}
    link_runner = LinkRunner(links)
    turns = Turns(core, link_runner.transmit, home)
    witness = Witness(home.head)
    turns.after_commit.append(lambda core: witness.note(core.record.length))
    async with trio.open_nursery() as nursery:
        make_agent = serve_agent(nursery, turns, core)
        runtime = api.Runtime(turns, make_agent, links, RecordWatch(turns), home=home)
        ErrandRunner(nursery, turns)
        SourceReader(nursery, turns, credentials)
        nursery.start_soon(turns.run)
        nursery.start_soon(link_runner.run, turns)
        if config.http.listen:
            from .web.server import serve_http

            await nursery.start(serve_http, home, config.http, runtime)
        await nursery.start(_serve_socket, home, runtime)
        nursery.start_soon(report_to_supervisor, turns)
        log.info("%s is running in %s", config.name, home.path)
        yield turns
        with trio.move_on_after(0 if turns.ended.is_set() else _GOODBYE_S), suppress(Refusal):
            await turns.call(lambda core: core.record.save_hints())
        nursery.cancel_scope.cancel()
