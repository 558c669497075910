"""The address that HTTP listens on, as people type it."""

import re
from typing import NamedTuple, Self

from ....providers.contract.errors import Refusal
from ....providers.network.urls import netloc

_TYPED = re.compile(r"(?:http://)?(?:(?:\[([0-9a-f:]+)\]|([a-z0-9.-]*)):)?([0-9]{1,5})/?")


class Address(NamedTuple):
    host: str
    port: int
    """0 lets the host choose."""

    @classmethod
    def parse(cls, typed: str) -> Self:
        """A port alone means loopback."""
        found = _TYPED.fullmatch(typed.strip().lower())
        if not found or int(found[3]) > 65535:
            raise Refusal("invalid_address", f"write {typed!r} as HOST:PORT, as in 127.0.0.1:8080")
        return cls(found[1] or found[2] or "127.0.0.1", int(found[3]))

    def __str__(self) -> str:
        return netloc(self.host, self.port)
