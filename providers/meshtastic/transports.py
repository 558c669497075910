"""Chooses what carries the client API, and imports that alone."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import partial

from . import urls
from .session import Transport

Connect = Callable[[], AbstractAsyncContextManager[Transport]]
"""Opens one connection. Raises `OSError`, whose message is a cause for people to read."""


def connector(url: str) -> Connect:
    match urls.parse(url):
        case urls.TcpAddress(host, port):
            from . import tcp

            return partial(tcp.connect, host, port)
        case urls.SerialAddress(path):
            from . import serial_port

            return partial(serial_port.connect, path)
        case urls.BleAddress(address):
            from . import ble

            return partial(ble.connect, address)
