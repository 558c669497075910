"""Turns a URL into a link. A driver is imported only when a URL chooses it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from .contract.errors import Refusal

if TYPE_CHECKING:
    from .contract.links import Link

_MESHTASTIC_TCP_PORT = 4403


def check_url(url: str) -> None:
    """Raise `Refusal` unless `open_link` would take the URL."""
    _tcp_address(url)


def open_link(url: str, channel: str) -> Link:
    """A link that uses the radio's channel of that name. It does no I/O until it is run."""
    host, port = _tcp_address(url)

    from .meshtastic import tcp
    from .meshtastic.link import RadioLink

    return RadioLink(partial(tcp.connect, host, port), channel)


def _tcp_address(url: str) -> tuple[str, int]:
    def refusal(cause: str) -> Refusal:
        mend = "write it as tcp://HOST:PORT, such as tcp://192.168.1.20:4403"
        return Refusal("bad_url", f"The radio URL {url!r} {cause}; {mend}.")

    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname or "", parts.port
        host.encode("idna")  # The resolver would raise this later, and not as an OSError.
    except ValueError:
        raise refusal("has a malformed host or port") from None
    if parts.scheme != "tcp":
        raise refusal("does not start with tcp://, the one kind that this version supports")
    if not host or " " in host or not host.isprintable() or port == 0:
        raise refusal("names no usable host and port")
    if parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc:
        raise refusal("has more than a host and port")
    return host, port or _MESHTASTIC_TCP_PORT
