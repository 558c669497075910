"""Finding hubs by multicast DNS. What is announced names no person and no key."""

import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import IPv4Address, IPv4Interface
from typing import NamedTuple, NoReturn

import ifaddr
import trio
import zeroconf

from .endpoint import EVERY_INTERFACE, Endpoint

SERVICE = "_waypost._tcp.local."
_NAME = re.compile(rf"([0-9a-f]{{8}})\.{re.escape(SERVICE)}")
# Wi-Fi comes and goes, and leases change.
_LOOK_AT_INTERFACES_S = 60

Call = Callable[[int, list[str], int], Awaitable[None]]
"""Keeps in touch with the hub of that address, at those hosts and that port."""


class Sighting(NamedTuple):
    address: int
    hosts: list[str]
    """Empty once it has left."""
    port: int


async def discover(endpoint: Endpoint, address: int, call: Call, max_calls: int) -> NoReturn:
    """Announces this hub, and runs `call` for each other one while it is announced."""
    while True:
        interfaces = _interfaces(endpoint.host)
        async with trio.open_nursery() as nursery:
            if interfaces:
                news_in, news = trio.open_memory_channel[Sighting](max_calls)
                nursery.start_soon(_Finder(address, interfaces, news_in).run, endpoint.port)
                nursery.start_soon(_keep_calling, news, call, max_calls)
            while _interfaces(endpoint.host) == interfaces:
                await trio.sleep(_LOOK_AT_INTERFACES_S)
            nursery.cancel_scope.cancel()


async def _keep_calling(news: trio.abc.ReceiveChannel[Sighting], call: Call, limit: int) -> None:
    calls: dict[int, tuple[Sighting, trio.CancelScope]] = {}

    async def call_within(scope: trio.CancelScope, hub: Sighting) -> None:
        with scope:
            await call(*hub)

    async with trio.open_nursery() as nursery:
        async for hub in news:
            if hub.address in calls and calls[hub.address][0] != hub:
                calls.pop(hub.address)[1].cancel()
            if hub.hosts and hub.address not in calls and len(calls) < limit:
                calls[hub.address] = hub, (scope := trio.CancelScope())
                nursery.start_soon(call_within, scope, hub)


def _interfaces(host: str) -> set[IPv4Interface]:
    found = {
        IPv4Interface((each.ip, each.network_prefix))
        for adapter in ifaddr.get_adapters()
        for each in adapter.ips
        if each.is_IPv4
    }
    if host == EVERY_INTERFACE:
        return {each for each in found if not each.is_loopback}
    return {each for each in found if str(each.ip) == host}


class _Finder:
    def __init__(
        self, address: int, interfaces: set[IPv4Interface], news: trio.MemorySendChannel[Sighting]
    ) -> None:
        self._address = address
        self._interfaces = interfaces
        self._news = news
        self._token = trio.lowlevel.current_trio_token()

    async def run(self, port: int) -> None:
        opened = ExitStack()
        try:
            await trio.to_thread.run_sync(lambda: opened.enter_context(self._announced(port)))
            await trio.sleep_forever()
        except zeroconf.Error as error:
            raise ConnectionError(f"discovery failed ({type(error).__name__})") from None
        finally:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(opened.close)

    @contextmanager
    def _announced(self, port: int) -> Iterator[None]:
        hosts, name = sorted(str(each.ip) for each in self._interfaces), f"{self._address:08x}"
        ours = zeroconf.ServiceInfo(
            SERVICE, f"{name}.{SERVICE}", port, server=f"{name}.local.", parsed_addresses=hosts
        )
        with zeroconf.Zeroconf(hosts, ip_version=zeroconf.IPVersion.V4Only) as responder:
            responder.register_service(ours, cooperating_responders=True)
            with zeroconf.ServiceBrowser(responder, SERVICE, [self._on_change]):
                yield

    def _on_change(
        self,
        zeroconf: zeroconf.Zeroconf,
        service_type: str,
        name: str,
        state_change: zeroconf.ServiceStateChange,
    ) -> None:
        """On zeroconf's thread. Of any two hubs, the one with the lower address dials."""
        if not (named := _NAME.fullmatch(name)) or (address := int(named[1], 16)) <= self._address:
            return
        gone = state_change is state_change.Removed
        found = None if gone else zeroconf.get_service_info(service_type, name)
        hosts = sorted(filter(self._is_near, found.parsed_addresses())) if found else []
        with suppress(trio.RunFinishedError):
            self._token.run_sync_soon(
                self._tell, Sighting(address, hosts, (found and found.port) or 0)
            )

    def _is_near(self, host: str) -> bool:
        """Anyone can announce anything, so never dial beyond our own networks."""
        return ":" not in host and any(IPv4Address(host) in i.network for i in self._interfaces)

    def _tell(self, hub: Sighting) -> None:
        with suppress(trio.WouldBlock):
            self._news.send_nowait(hub)
