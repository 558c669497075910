"""Following one topic, as a sensor does."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import NoReturn

from ..network.dialing import keep_trying
from .broker import Broker
from .session import open_session

log = logging.getLogger(__name__)


async def follow(
    broker: Broker,
    topic: str,
    credentials: Mapping[str, bytes],
    on_message: Callable[[bytes], Awaitable[None]],
) -> NoReturn:
    logged = None

    async def listen() -> NoReturn:
        nonlocal logged
        async with open_session(broker, credentials) as session:
            await session.subscribe(topic, retained=True)
            logged = None
            while True:
                await on_message(await session.receive())

    async def note(cause: str) -> None:
        nonlocal logged
        if cause != logged:
            log.warning("cannot follow %s on the broker %s: %s", topic, broker, cause)
            logged = cause

    await keep_trying(listen, note)
