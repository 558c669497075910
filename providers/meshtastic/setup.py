"""Reads and changes a radio's settings, as its one client. Nothing here goes on the air.

A radio shows a change at once, but saves config only at the commit, and may undo it as it starts
up. So config counts only as it reads back after a restart. A channel needs no restart, and is saved
as it is set.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

import trio

from ..contract.errors import Refusal
from ..contract.links import NotSent
from .link import unreachable
from .protobufs import admin_pb2
from .session import Session, Transport
from .setup_plan import Change, Survey, Wish, changes, pinned, power_repair
from .transports import Connect
from .uptime import read_uptime_s

Tell = Callable[[str], None]
"""Tells the owner what is being waited for."""

_Admin = admin_pb2.AdminMessage
# Outside a transaction, the first change of config would restart the radio and cut us off.
_BEGIN = _Admin(begin_edit_settings=True)
_COMMIT = _Admin(commit_edit_settings=True)
# A radio restarts 7 s after a commit, and then has to rejoin its Wi-Fi.
_LEAVE_S = 15
_RETURN_S = 90
_RETRY_S = 1
_ANSWER_S = 5
# A passkey lasts 150 s, and the uptime that a radio reports is up to 60 s behind.
_TOO_YOUNG_TO_REDRAW_S = 90


class _Commit(NamedTuple):
    passkey: bytes
    """The radio's, just before."""
    has_left: bool
    """Whether the session ended soon after."""


@dataclass(slots=True)
class _Visit:
    transport: Transport
    session: Session
    radio: Survey

    async def read(self) -> None:
        self.radio = radio = Survey()
        await self.session.handshake(radio)
        if radio.address is None or radio.lora is None or not radio.has_every_slot:
            raise ConnectionError("noise keeps damaging its answers")

    async def command(self, message: _Admin, *, wants_reply: bool = False) -> _Admin:
        assert self.radio.address is not None
        return await self.session.command(self.radio.address, message, wants_reply=wants_reply)

    async def passkey(self) -> bytes:
        """The radio puts it in every admin reply."""
        reply = await self.command(_Admin(get_channel_request=1), wants_reply=True)
        return reply.session_passkey

    async def has_restarted_since(self, commit: _Commit) -> bool:
        """A restart always changes the passkey, but so does old age, which uptime rules out."""
        if commit.passkey and await self.passkey() == commit.passkey:
            return False
        assert self.radio.address is not None
        uptime_s = await read_uptime_s(self.transport, self.radio.address)
        return uptime_s is None or uptime_s < _TOO_YOUNG_TO_REDRAW_S


async def survey(connect: Connect) -> Survey:
    async with _visit(connect) as visit:
        return visit.radio


async def apply(connect: Connect, wish: Wish, agreed: list[Change], tell: Tell) -> Survey:
    """Make the changes that the owner agreed to, and return the radio as it then reads back."""
    async with _visit(connect) as visit:
        before, needed = visit.radio, changes(visit.radio, wish)
        if [each.description for each in needed] != [each.description for each in agreed]:
            raise Refusal("radio_changed", "The radio changed meanwhile; run the command again.")
        wish = pinned(before, wish)
        if needs_restart := any(each.message.HasField("set_config") for each in needed):
            await visit.command(_BEGIN)
        await _make(visit, needed)
        if needs_restart:
            # With its first region a radio may take a preset of its own choosing.
            await _make(visit, changes(visit.radio, wish))
            commit = await _commit(visit, tell)
    radio = await _restarted(connect, commit, tell) if needs_restart else visit.radio
    if left := changes(radio, wish):
        if repair := power_repair(before, radio):
            await _repair(connect, repair, tell)
        told = (f"{each.description} {each.if_refused}" for each in left)
        raise Refusal("not_applied", " ".join(["The radio did not keep this:", *told]))
    return radio


async def _repair(connect: Connect, repair: Change, tell: Tell) -> None:
    tell(repair.description)
    async with _visit(connect) as visit:
        await visit.command(_BEGIN)
        await _make(visit, [repair])
        commit = await _commit(visit, tell)
    await _restarted(connect, commit, tell)


async def _make(visit: _Visit, needed: list[Change]) -> None:
    for change in needed:
        await visit.command(change.message)
        # A first region can renumber the radio, which then refuses what goes to its old number.
        await visit.read()


async def _commit(visit: _Visit, tell: Tell) -> _Commit:
    passkey = await visit.passkey()
    tell("Waiting for the radio to save the changes and restart, which takes about 10 s.")
    return _Commit(passkey, await _leaves_after(visit, _COMMIT))


async def _leaves_after(visit: _Visit, *messages: _Admin) -> bool:
    """Whether the radio ends the session, as a restart does.

    It has to be asked: a board on Wi-Fi restarts without closing its socket, and one behind a
    serial chip without closing its port.
    """
    try:
        for message in messages:
            await visit.command(message)
        deadline = trio.current_time() + _LEAVE_S
        while trio.current_time() < deadline:
            await trio.sleep(_RETRY_S)
            with trio.fail_after(_ANSWER_S):
                await visit.passkey()
    except (NotSent, trio.TooSlowError):
        return True
    return False


async def _restarted(connect: Connect, commit: _Commit, tell: Tell) -> Survey:
    """A session also ends when a cable slips or another client comes, so the radio is asked."""
    if commit.has_left and (radio := await _returned(connect, commit)):
        return radio
    tell("The radio has not restarted, so it is being told to.")
    async with _visit(connect) as visit:
        has_left = await _leaves_after(visit, _COMMIT, _Admin(reboot_seconds=1))
    if has_left and (radio := await _returned(connect, commit)):
        return radio
    raise Refusal(
        "not_restarted",
        "The radio did not restart, so it may not have saved the changes; switch it off and on, "
        "and run the command again.",
    )


async def _returned(connect: Connect, commit: _Commit) -> Survey | None:
    """The radio once it answers again, or None if it turns out never to have restarted."""
    with trio.move_on_after(_RETURN_S):
        while True:
            with suppress(Refusal):
                async with _visit(connect) as visit:
                    return visit.radio if await visit.has_restarted_since(commit) else None
            await trio.sleep(_RETRY_S)
    raise Refusal(
        "radio_unreachable",
        "The radio has not come back since the changes were sent; run the command again to check.",
    )


@asynccontextmanager
async def _visit(connect: Connect) -> AsyncIterator[_Visit]:
    try:
        async with connect() as transport:
            visit = _Visit(transport, Session(transport), Survey())
            await visit.read()
            yield visit
    except OSError as error:
        raise Refusal("radio_unreachable", unreachable(error)) from None
    except NotSent:
        raise Refusal(
            "radio_unreachable",
            "The radio stopped answering before it had saved the changes; switch it off and on, "
            "and run the command again.",
        ) from None
