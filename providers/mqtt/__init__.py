"""MQTT, through a standard broker. paho is imported only once a broker is really used."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, NoReturn

from ..contract.errors import Refusal
from .broker import Broker, Message

if TYPE_CHECKING:
    from ..contract.links import Link, LinkContext

_MAX_TOPIC_BYTES = 1024


def check_url(url: str) -> None:
    Broker.parse(url)


def open_link(url: str, context: LinkContext) -> Link:
    from .link import BrokerLink

    return BrokerLink(Broker.parse(url), context.credentials)


def check_topic(topic: str) -> None:
    """Raise `Refusal` unless `subscribe` would take it."""
    levels = topic.removesuffix("/#").split("/") if topic != "#" else []
    misplaced = any("#" in level or ("+" in level and level != "+") for level in levels)
    if misplaced or not topic.isprintable() or not 0 < len(topic.encode()) <= _MAX_TOPIC_BYTES:
        raise Refusal(
            "invalid_topic",
            f"{topic!r} is not an MQTT topic; write it as shed/battery or shed/+/level",
        )


async def subscribe(
    url: str,
    topic: str,
    credentials: Mapping[str, bytes],
    on_message: Callable[[Message], Awaitable[None]],
    on_problem: Callable[[str], Awaitable[None]],
) -> NoReturn:
    """Pass on each message, a retained one first, and reconnect until cancelled.

    `on_problem` is told each new cause of failure, and an empty one on subscribing.
    """
    from .subscription import follow

    check_topic(topic)
    await follow(Broker.parse(url), topic, credentials, on_message, on_problem)
