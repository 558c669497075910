"""Reads and changes a radio's settings, as its one client. Nothing here goes on the air."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import trio

from ..contract.errors import Refusal
from ..contract.links import NotSent
from .link import unreachable
from .protobufs import admin_pb2
from .session import Session
from .setup_plan import Change, Survey, Wish, changes
from .transports import Connect

# A radio restarts 7 s after a change of config, and then has to rejoin its Wi-Fi.
_RESTART_S = 90
_RETRY_S = 1


async def survey(connect: Connect) -> Survey:
    async with _visit(connect) as (_, radio):
        return radio


async def apply(connect: Connect, wish: Wish, agreed: list[Change]) -> Survey:
    """Make the changes that the owner agreed to, and return the radio as it then reads back."""
    async with _visit(connect) as (session, radio):
        needed = changes(radio, wish)
        if [each.description for each in needed] != [each.description for each in agreed]:
            raise Refusal("radio_changed", "The radio changed meanwhile; run the command again.")
        assert radio.address is not None
        with suppress(NotSent):  # It may restart before it answers. Reading back decides.
            for message in _transaction([change.message for change in needed]):
                await session.command(radio.address, message)
    radio = await _survey_after_restart(connect)
    if left := changes(radio, wish):
        raise Refusal(
            "not_applied",
            f"The radio did not take this change, so make it in its app: {left[0].description}",
        )
    return radio


def _transaction(messages: list[admin_pb2.AdminMessage]) -> list[admin_pb2.AdminMessage]:
    """A channel needs no restart. Config does, and outside a transaction would cut us off."""
    if not any(message.HasField("set_config") for message in messages):
        return messages
    admin = admin_pb2.AdminMessage
    return [admin(begin_edit_settings=True), *messages, admin(commit_edit_settings=True)]


async def _survey_after_restart(connect: Connect) -> Survey:
    with trio.move_on_after(_RESTART_S):
        while True:
            with suppress(Refusal):
                return await survey(connect)
            await trio.sleep(_RETRY_S)
    raise Refusal(
        "radio_unreachable",
        "The radio has not come back since the changes were sent; run the command again to check.",
    )


@asynccontextmanager
async def _visit(connect: Connect) -> AsyncIterator[tuple[Session, Survey]]:
    try:
        async with connect() as transport:
            session, radio = Session(transport), Survey()
            await session.handshake(radio)
            if radio.address is None or radio.lora is None or not radio.has_every_slot:
                raise ConnectionError("noise keeps damaging its answers")
            yield session, radio
    except OSError as error:
        raise Refusal("radio_unreachable", unreachable(error)) from None
