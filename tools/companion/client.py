"""A node's operations, as a companion app uses them."""

import base64
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from operator import itemgetter
from pathlib import Path
from typing import Any

from ...daemon.kernel.home import Home
from ...daemon.serve.rpc.client import refusal_from
from ...providers.contract.errors import Refusal
from .shapes import Event, Letter, Step
from .transports import UNREACHABLE, OverHttp, OverSocket

VERSIONS = [1]

_PAGE = 100
_RECONNECT_S = 1.0


class Client:
    """`node` is a URL, or the path of a node's home. Every failure is a `Refusal` with a `code`.

    It holds no connection open between calls, so threads may share it. Give `cafile` for a node
    whose certificate is its own.
    """

    def __init__(
        self, node: str | Path, token: str | None = None, cafile: str | None = None
    ) -> None:
        is_url = str(node).lower().startswith(("http://", "https://"))
        self._way = OverHttp(str(node), token, cafile) if is_url else OverSocket(Home(node), token)

    def call(self, method: str, /, **params: object) -> Any:
        """Any operation."""
        return self._way.call(method, params)

    def hello(self) -> dict[str, Any]:
        """Checks the version and the token, and says what the token may use."""
        return dict(self.call("hello", versions=VERSIONS))

    def run(self, action: str, /, *, key: str | None = None, **args: object) -> Step:
        """Any action. Under one `key` it runs once, however often it is asked for."""
        return Step.parse(self.call("step.run", action=action, args=args, idempotency_key=key))

    def send(self, to: str, text: str, *, key: str | None = None, ttl_s: float = 86400) -> Step:
        return self.run("message.send", key=key, to=to, text=text, ttl_s=ttl_s)

    def send_data(
        self, to: str, type: str, payload: bytes, *, key: str | None = None, ttl_s: float = 86400
    ) -> Step:
        data = base64.b64encode(payload).decode()
        return self.run("data.send", key=key, to=to, type=type, data=data, ttl_s=ttl_s)

    def step(self, step_id: str) -> Step:
        return Step.parse(self.call("trace", id=step_id))

    def push(self, sensor: str, value: float | str) -> None:
        self.call("sensor.push", name=sensor, value=value)

    def inbox(self) -> Iterator[Letter]:
        """Newest first, fetched a page at a time."""
        before = None
        while page := self.call("mail.inbox", limit=_PAGE, before=before):
            yield from map(Letter.parse, reversed(page))
            before = page[0]["id"]

    def events(
        self, after: int | None = None, kinds: Sequence[str] = (), era: int | None = None
    ) -> Generator[Event, None, None]:
        """Every event after a sequence number, or from now. It waits out a node that is away."""
        if after is None:
            after, era = itemgetter("seq", "era")(self.hello())
        return (Event.parse(each) for each in self.notices(after, kinds, era))

    def notices(
        self, after: int, kinds: Sequence[str] = (), era: int | None = None
    ) -> Iterator[dict[str, Any]]:
        """As `events`, with every field that the node sent."""
        place = {"after": after} if era is None else {"after": after, "era": era}
        while True:
            try:
                with closing(self._way.subscribe(place, list(kinds))) as notices:
                    for name, content in notices:
                        if name == "end":
                            raise refusal_from(content)
                        place = {"after": content["seq"], "era": content["era"]}
                        if name == "event":
                            yield content
            except Refusal as refusal:
                if refusal.code not in UNREACHABLE:
                    raise
            time.sleep(_RECONNECT_S)
