"""A broker as a `Link`. Each hub listens on a topic of its own, and on one for everyone."""

from collections.abc import Mapping
from functools import partial
from typing import NoReturn

import trio

from ...mesh.medium import Heard, Packet
from ...mesh.values import LinkKind
from ..contract.links import Down, LinkEvent, NotSent, Up
from ..network.dialing import CONNECT_S, FAILURES, keep_trying
from ..network.medium import ADDRESS, MAX_FRAME_BYTES, Network
from .broker import Broker
from .session import Session, open_session

_VERSION = 1
_IN_THE_CLEAR = "The password crosses the network in the clear; use mqtts:// if you can."

Events = trio.abc.SendChannel[LinkEvent]


class BrokerLink:
    """The broker keeps nothing: the engine holds all mail until its receipt, and retries."""

    def __init__(self, broker: Broker, credentials: Mapping[str, bytes]) -> None:
        self._broker = broker
        self._credentials = credentials
        self._network = Network()
        self._sender = ADDRESS.pack(self._network.address)
        self._session: Session | None = None
        self._down: Down | None = None

    async def run(self, events: Events) -> NoReturn:
        await keep_trying(partial(self._serve, events), partial(self._report_failure, events))

    async def send(self, packet: Packet) -> None:
        if self._session is None:
            raise NotSent("The broker is not connected.")
        if len(packet.frame) > MAX_FRAME_BYTES:
            raise NotSent(f"A frame holds at most {MAX_FRAME_BYTES} bytes.")
        try:
            await self._session.publish(self._topic(packet.to), self._sender + packet.frame)
        except FAILURES:
            raise NotSent("The broker went away.") from None

    async def _serve(self, events: Events) -> NoReturn:
        async with open_session(self._broker, self._credentials) as session:
            await self._join(session)
            self._session, self._down = session, None
            try:
                exposed = self._has_password and not self._broker.tls
                warning = _IN_THE_CLEAR if exposed else None
                await events.send(Up(self._network, warning, LinkKind.BROKER))
                while True:
                    if heard := self._hear((await session.receive()).payload):
                        await events.send(heard)
            finally:
                self._session = None

    async def _join(self, session: Session) -> None:
        """A broker's rules may drop messages without a word, so wait for one of our own."""
        inbox = self._topic(self._network.address)
        await session.subscribe(inbox, retained=False)
        await session.publish(inbox, self._sender)
        with trio.move_on_after(CONNECT_S) as waiting:
            while (await session.receive()).payload != self._sender:
                pass
        if waiting.cancelled_caught:
            raise ConnectionError(f"it does not let this user use {self._broker.topic}/#")
        await session.subscribe(self._topic(None), retained=False)

    def _hear(self, payload: bytes) -> Heard | None:
        sender, frame = payload[: ADDRESS.size], payload[ADDRESS.size :]
        if sender == self._sender or not 0 < len(frame) <= MAX_FRAME_BYTES:
            return None
        return Heard(ADDRESS.unpack(sender)[0], 0, frame)

    def _topic(self, to: int | None) -> str:
        return f"{self._broker.topic}/{_VERSION}/{'all' if to is None else f'{to:08x}'}"

    @property
    def _has_password(self) -> bool:
        return self._broker.password_name in self._credentials

    async def _report_failure(self, events: Events, cause: str) -> None:
        mend = "Check that it runs, and its URL in config.toml"
        if self._broker.user:
            verb = "change" if self._has_password else "set"
            mend += f"; {verb} the password with `waypost broker password`"
        down = Down(f"Cannot use the broker at {self._broker}: {cause}. {mend}.")
        if down != self._down:
            self._down = down
            await events.send(down)
