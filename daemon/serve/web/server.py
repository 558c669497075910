"""Listens for HTTP. Whatever goes wrong here, mail keeps moving."""

import logging
import socket
import ssl
from collections.abc import Awaitable, Callable
from functools import partial
from ipaddress import ip_address
from typing import Any, NoReturn

import hypercorn
import ifaddr
import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext

from ...kernel.config import Http
from ...kernel.home import Home
from ...kernel.words.addresses import Address
from ..api import Runtime
from .app import make_app

# At boot, the Wi-Fi may get its address after the daemon has started.
_RETRY_S = 30.0
# Hypercorn cannot cancel a send, so the kernel drops a client that takes nothing for this long.
_STALLED_MS = 30_000
MAX_CONNECTIONS = 256
"""Well under the usual 1,024 open files, which the record and the links need too."""

log = logging.getLogger(__name__)


async def serve_http(
    home: Home,
    settings: Http,
    runtime: Runtime,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> NoReturn:
    """Counts as started after its first try. `runtime.site` says how that went."""
    app: Any = make_app(runtime, settings.names)
    connect = partial(_Connection, ASGIWrapper(app), _Config(), WorkerContext(None), {})
    converse = partial(_if_room, trio.CapacityLimiter(MAX_CONNECTIONS), connect)
    site, address = runtime.site, Address.parse(settings.listen)
    while True:
        try:
            port = _Port(home, settings, address)
            async with trio.open_nursery() as nursery:
                await nursery.start(trio.serve_listeners, converse, [port.listener])
                site.urls = port.urls
                log.info("the console and RPC are at %s", site.urls()[0])
                task_status.started()
                task_status = trio.TASK_STATUS_IGNORED
        except OSError as error:
            reason = f"HTTP cannot start on {address}: {error}; check [http] in config.toml"
            if reason != site.reason:
                log.warning("%s", reason)
            site.urls, site.reason = list, reason
        except Exception:  # Nobody is there to restart a hub.
            log.exception("the HTTP server failed")
            site.urls = list
            site.reason = "the HTTP server is restarting; the daemon's log has more"
        task_status.started()
        task_status = trio.TASK_STATUS_IGNORED
        await trio.sleep(_RETRY_S)


async def _if_room(
    room: trio.CapacityLimiter, connect: Callable[[Any], Awaitable[None]], stream: trio.abc.Stream
) -> None:
    """The listener closes a stream whose handler returns."""
    try:
        room.acquire_nowait()
    except trio.WouldBlock:
        return
    try:
        await connect(stream)
    finally:
        room.release()


class _Config(hypercorn.Config):
    include_server_header = False
    include_date_header = False  # The host's date may be 1970.
    errorlog = logging.getLogger("hypercorn")
    ssl_handshake_timeout = 10.0


class _Connection(TCPServer):
    """Hypercorn would keep a client's socket and buffers for 5 s after it has hung up."""

    async def _read_data(self) -> None:
        await super()._read_data()
        await self.idle_task.stop()


class _Port:
    """Loads the certificate and binds at once, so that either fails with a plain `OSError`."""

    def __init__(self, home: Home, settings: Http, address: Address) -> None:
        self._tls = _load_tls(home, settings) if settings.cert else None
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        bound = socket.create_server(address, family=family)
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _STALLED_MS)
        self._names, self._host, self._bound = settings.names, address.host, bound.getsockname()
        self.listener: trio.abc.Listener[Any] = trio.SocketListener(
            trio.socket.from_stdlib_socket(bound)
        )
        if self._tls:
            self.listener = trio.SSLListener(self.listener, self._tls, https_compatible=True)

    def urls(self) -> list[str]:
        """Looked up each time, since a hub's addresses come and go."""
        host, port, *_ = self._bound
        hosts = _own_addresses() if ip_address(host).is_unspecified else [self._host]
        scheme = "https" if self._tls else "http"
        return [f"{scheme}://{Address(each, port)}" for each in [*self._names, *hosts]]


def _load_tls(home: Home, settings: Http) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    cert, key = home.path / settings.cert, home.path / settings.key
    try:
        context.load_cert_chain(cert, key, password="")
    except OSError as error:
        raise OSError(f"{cert} and {key} are no PEM certificate and its key ({error})") from None
    return context


def _own_addresses() -> list[str]:
    """Loopback last, since a phone cannot reach it."""
    found = (each.ip for adapter in ifaddr.get_adapters() for each in adapter.ips)
    addresses = [each for each in found if isinstance(each, str)] or ["127.0.0.1"]
    return sorted(addresses, key=lambda each: ip_address(each).is_loopback)
