"""What a broker's URL says: mqtts://USER@HOST:PORT/TOPIC?ca=FILE."""

from dataclasses import dataclass
from pathlib import Path

from ..contract.errors import Refusal
from ..network.urls import InvalidUrl, Url, netloc, split_url

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_DEFAULT_TOPIC = "waypost"
_MAX_NAME_BYTES = 1024


@dataclass(frozen=True, slots=True)
class Broker:
    host: str
    port: int
    tls: bool
    user: str
    topic: str
    """Hubs meet under it."""
    ca_file: str | None
    """Trusted in place of the system's certificate authorities."""

    @classmethod
    def parse(cls, url: str) -> "Broker":
        try:
            return cls._of(split_url(url, ["ca"]))
        except InvalidUrl as fault:  # The URL is not repeated, since it may hold a password.
            raise Refusal(
                "invalid_url",
                f"The broker's URL {fault}; write it as mqtts://USER@HOST:PORT/TOPIC?ca=FILE, "
                "where only the host is needed, and set a password with `waypost broker password`.",
            ) from None

    @classmethod
    def _of(cls, url: Url) -> "Broker":
        ca_file, tls = url.options.get("ca"), url.scheme == "mqtts"
        if url.scheme not in _PORTS or not url.host:
            raise InvalidUrl("does not start with mqtt://HOST or mqtts://HOST")
        if "+" in url.path or "#" in url.path or url.path.startswith("$"):
            raise InvalidUrl("has a wildcard or a $ in its topic")
        if len((url.user + url.path).encode()) > _MAX_NAME_BYTES:
            raise InvalidUrl(f"has a user and topic of over {_MAX_NAME_BYTES} bytes")
        if ca_file is not None and not (tls and Path(ca_file).is_absolute()):
            raise InvalidUrl("needs mqtts:// and a full path for its ca")
        port = url.port or _PORTS[url.scheme]
        return cls(url.host, port, tls, url.user, url.path or _DEFAULT_TOPIC, ca_file)

    @property
    def password_name(self) -> str:
        """Its key among the credentials. A password given for TLS is never sent without it."""
        return f"{'mqtts' if self.tls else 'mqtt'}://{self.user}@{self}"

    def __str__(self) -> str:
        return netloc(self.host, self.port)


@dataclass(frozen=True, slots=True)
class Message:
    payload: bytes
    is_retained: bool
    """The broker kept it from before we subscribed, and does not say since when."""
