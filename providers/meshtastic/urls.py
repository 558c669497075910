"""Where a radio is, read from its URL. It imports no driver, so that a config is checked fast."""

import re
from typing import NamedTuple

from ..contract.errors import Refusal
from ..host import on_termux
from ..network.urls import InvalidUrl, quoted, split_url

_TCP_PORT = 4403
_FORMS = {
    "tcp": "tcp://HOST:PORT, such as tcp://192.168.1.20:4403",
    "serial": "serial:///dev/PORT, as `waypost radio scan` prints it",
    "ble": "ble://AA:BB:CC:DD:EE:FF, as `waypost radio scan` prints it",
}


class TcpAddress(NamedTuple):
    host: str
    port: int


class SerialAddress(NamedTuple):
    path: str


class BleAddress(NamedTuple):
    address: str


Address = TcpAddress | SerialAddress | BleAddress


def is_radio(url: str) -> bool:
    return url.strip().partition("://")[0].lower() in _FORMS


def parse(url: str) -> Address:
    scheme, _, rest = url.strip().partition("://")
    try:
        match scheme.lower():
            case "tcp":
                return _tcp(url)
            case "serial":
                refuse_under_termux()
                return _serial(rest)
            case "ble":
                refuse_under_termux()
                return _ble(rest)
        raise InvalidUrl("starts with none of tcp://, serial:// and ble://")
    except InvalidUrl as cause:
        form = _FORMS.get(scheme.lower(), _FORMS["tcp"])
        raise Refusal(
            "invalid_url", f"The radio URL {quoted(url)} {cause}; write it as {form}."
        ) from None


def refuse_under_termux() -> None:
    if on_termux():
        raise Refusal(
            "not_on_termux",
            "Android gives Termux neither USB serial ports nor Bluetooth; turn on the radio's "
            "Wi-Fi and use tcp://HOST:4403, or reach a hub with lan://.",
        )


def _tcp(url: str) -> TcpAddress:
    if "?" in url or "@" in url or (parts := split_url(url, [])).path:
        raise InvalidUrl("has more than a host and port")
    if not parts.host:
        raise InvalidUrl("names no usable host and port")
    return TcpAddress(parts.host, parts.port or _TCP_PORT)


def _serial(rest: str) -> SerialAddress:
    """The path is taken as written, since udev's names hold signs that mean things in a URL."""
    path = f"/{rest}" if rest.startswith("dev/") else rest  # The third slash is often left out.
    if not path.startswith("/") or path.endswith("/") or not path.isprintable():
        raise InvalidUrl("names no port by its whole path")
    return SerialAddress(path)


def _ble(rest: str) -> BleAddress:
    address = rest.rstrip("/").upper().replace("-", ":")
    if not re.fullmatch(r"[0-9A-F]{2}(:[0-9A-F]{2}){5}", address):
        raise InvalidUrl("has no Bluetooth address")
    return BleAddress(address)
