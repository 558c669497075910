"""Following one topic, as a sensor does."""

from collections.abc import Awaitable, Callable, Mapping
from typing import NoReturn

from ..network.dialing import keep_trying
from .broker import Broker, Message
from .session import open_session


async def follow(
    broker: Broker,
    topic: str,
    credentials: Mapping[str, bytes],
    on_message: Callable[[Message], Awaitable[None]],
    on_problem: Callable[[str], Awaitable[None]],
) -> NoReturn:
    told = None

    async def tell(problem: str) -> None:
        nonlocal told
        if problem != told:
            await on_problem(told := problem)

    async def listen() -> NoReturn:
        async with open_session(broker, credentials) as session:
            await session.subscribe(topic, retained=True)
            await tell("")
            while True:
                await on_message(await session.receive())

    await keep_trying(listen, lambda cause: tell(f"cannot use the broker: {cause}"))
