"""Taking apart a URL that someone typed. Standard library only: reading the config loads this."""

from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit


class InvalidUrl(ValueError):
    """Its text completes the sentence "The URL …"."""


@dataclass(frozen=True, slots=True)
class Url:
    scheme: str
    user: str
    host: str
    """Empty if there is none."""
    port: int | None
    path: str
    options: dict[str, str]


def split_url(url: str, known_options: Collection[str]) -> Url:
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname or "", parts.port
        host.encode("idna")  # The resolver would raise this later, and not as an OSError.
    except ValueError:
        raise InvalidUrl("has a malformed host or port") from None
    if " " in host or not host.isprintable() or port == 0:
        raise InvalidUrl("names no usable host and port")
    if parts.password is not None:
        raise InvalidUrl("holds a password")
    if "#" in url:
        raise InvalidUrl("holds a #")
    # Not parse_qsl, which would turn the + in a file's name into a space.
    pairs = [pair.partition("=") for pair in parts.query.split("&") if pair]
    options = {name.lower(): unquote(value) for name, _, value in pairs}
    if len(options) < len(pairs) or not options.keys() <= set(known_options):
        raise InvalidUrl(f"may have only {' and '.join(known_options)} after the ?, and only once")
    user, path = unquote(parts.username or ""), unquote(parts.path).strip("/")
    if not all(text.isprintable() for text in (user, path, *options.values())):
        raise InvalidUrl("holds a control character")
    return Url(parts.scheme, user, host, port, path, options)


def quoted(url: str) -> str:
    """For a refusal, which must not repeat a password."""
    return repr(f"…@{url.rpartition('@')[2]}" if "@" in url else url)


def netloc(host: str, port: int | None) -> str:
    """As it stands in a URL, where an IPv6 address needs brackets."""
    return (f"[{host}]" if ":" in host else host) + ("" if port is None else f":{port}")
