"""What a LAN URL says: lan://HOST:PORT, perhaps with ?listen or ?discover."""

from dataclasses import dataclass
from ipaddress import IPv4Address

from ..contract.errors import Refusal
from ..network.urls import InvalidUrl, Url, split_url

DEFAULT_PORT = 4413
EVERY_INTERFACE = "0.0.0.0"


@dataclass(frozen=True, slots=True)
class Endpoint:
    host: str
    port: int
    listens: bool
    """Whether the address is this hub's own, and not another's."""
    discovers: bool

    @classmethod
    def parse(cls, url: str) -> "Endpoint":
        try:
            return cls._of(split_url(url, ["listen", "discover"]))
        except InvalidUrl as fault:
            raise Refusal(
                "invalid_url",
                f"The LAN URL {fault}; write lan://HOST:PORT to reach a hub, lan://:PORT?listen "
                "to be reached, or lan://:PORT?discover to find others as well.",
            ) from None

    @classmethod
    def _of(cls, url: Url) -> "Endpoint":
        host, discovers = url.host or EVERY_INTERFACE, "discover" in url.options
        if url.scheme != "lan" or url.user or url.path:
            raise InvalidUrl("has more than lan://, a host and a port")
        if any(url.options.values()):
            raise InvalidUrl("gives a value to an option that takes none")
        if host == EVERY_INTERFACE and not url.options:
            raise InvalidUrl("names no hub")
        if discovers:
            try:
                IPv4Address(host)
            except ValueError:
                raise InvalidUrl("can discover only on an IPv4 address, or on all") from None
        return cls(host, url.port or DEFAULT_PORT, bool(url.options), discovers)

    def __str__(self) -> str:
        return f"{self.host} port {self.port}"
