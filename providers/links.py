"""Turns a URL into a link. A driver is imported only when a URL chooses it."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from .contract.errors import Refusal
from .network.urls import quoted

if TYPE_CHECKING:
    from .contract.links import Link, LinkContext

_DRIVERS = {
    "tcp": "meshtastic",
    "serial": "meshtastic",
    "ble": "meshtastic",
    "lan": "lan",
    "mqtt": "mqtt",
    "mqtts": "mqtt",
}


class _Driver(Protocol):
    """A package beside this module. It is given the URL with no space around it."""

    def check_url(self, url: str) -> None: ...

    def open_link(self, url: str, context: LinkContext) -> Link: ...


def check_url(url: str) -> None:
    """Raise `Refusal` unless `open_link` would take the URL."""
    _driver(url).check_url(url.strip())


def open_link(url: str, channel: str, credentials: Mapping[str, bytes] | None = None) -> Link:
    """The link does no I/O until it is run."""
    from .contract.links import LinkContext

    return _driver(url).open_link(url.strip(), LinkContext(channel, credentials or {}))


def _driver(url: str) -> _Driver:
    scheme, separator, _ = url.strip().lower().partition("://")
    if not separator or scheme not in _DRIVERS:
        kinds = ", ".join(f"{scheme}://" for scheme in _DRIVERS)
        raise Refusal(
            "invalid_url",
            f"The URL {quoted(url)} starts with none of {kinds}; write a radio as tcp://HOST:PORT, "
            "or find yours with `waypost radio scan`.",
        )
    driver: _Driver = import_module(f".{_DRIVERS[scheme]}", __package__)
    return driver
