"""The two ways to a node. Each raises `Refusal`, with a code from `UNREACHABLE` if it is away."""

import http.client
import json
import ssl
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any
from urllib.parse import SplitResult, urlencode, urlsplit

from ...daemon.kernel.home import Home
from ...daemon.serve.rpc import client
from ...providers.contract.errors import Refusal

UNREACHABLE = {"no_daemon", "starting", "no_answer", "in_review"}

Notices = Generator[tuple[str, Any], None, None]

# A model may think for minutes. A stream hears from the node every 25 s.
_ANSWER_S = 600.0
_SILENCE_S = 60.0


class OverSocket:
    def __init__(self, home: Home, token: str | None) -> None:
        self._home = home
        self._token = token

    def call(self, method: str, params: Mapping[str, object]) -> Any:
        with client.connect(self._home, self._token) as connection:
            return connection.call(method, params)

    def subscribe(self, place: Mapping[str, int], kinds: list[str]) -> Notices:
        with client.connect(self._home, self._token) as connection:
            yield from connection.subscribe({**place, "kinds": kinds})


class OverHttp:
    def __init__(self, url: str, token: str | None, cafile: str | None) -> None:
        self._url = _split(url)
        self._tls = _trust(cafile) if self._url.scheme == "https" else None
        self._headers = {
            "Authorization": f"Bearer {(token or '').strip()}",
            "Content-Type": "application/json",
        }

    def call(self, method: str, params: Mapping[str, object]) -> Any:
        with self._request("/rpc", client.encode_request(method, params)) as response:
            return self._result(response)

    def subscribe(self, place: Mapping[str, int], kinds: list[str]) -> Notices:
        query = urlencode({**place, "kinds": ",".join(kinds)})
        with self._request(f"/rpc/events?{query}") as response:
            if response.getheader("content-type") != "text/event-stream":
                self._result(response)
            name = ""
            for line in iter(response.readline, b""):
                field, _, value = line.decode().partition(": ")
                if field == "event":
                    name = value.strip()
                elif field == "data" and value.endswith("\n"):
                    yield name, json.loads(value)
        raise Refusal("no_answer", f"{self._url.netloc} ended the stream")

    def _result(self, response: http.client.HTTPResponse) -> Any:
        if response.getheader("content-type") == "application/json":
            with suppress(ValueError, LookupError, TypeError, AttributeError):  # Some other JSON.
                return client.result_of(json.load(response))
        raise Refusal("not_a_node", f"{self._url.netloc} is no Waypost node; check the address")

    @contextmanager
    def _request(self, path: str, body: bytes | None = None) -> Iterator[http.client.HTTPResponse]:
        place, timeout_s = self._url.netloc, _ANSWER_S if body else _SILENCE_S
        connection = (
            http.client.HTTPSConnection(place, timeout=timeout_s, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(place, timeout=timeout_s)
        )
        try:
            with closing(connection):
                path = self._url.path.rstrip("/") + path
                connection.request("POST" if body else "GET", path, body, self._headers)
                yield connection.getresponse()
        except ssl.SSLCertVerificationError as error:
            raise Refusal("untrusted", f"{place}: {error.verify_message}; pass cafile") from None
        except (OSError, http.client.HTTPException) as error:
            raise Refusal("no_answer", f"{place} gave no answer: {error}") from None


def _split(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        http.client.HTTPConnection(parts.netloc)  # This checks the host and port, with no I/O.
    except (ValueError, http.client.InvalidURL):
        mend = "write it as http://HOST:PORT"
        raise Refusal("invalid_url", f"the URL has a malformed host or port; {mend}") from None
    return parts


def _trust(cafile: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=cafile)
    except OSError:
        cause = f"{cafile} is not a readable PEM certificate"
        raise Refusal("invalid_file", f"{cause}; check cafile") from None
