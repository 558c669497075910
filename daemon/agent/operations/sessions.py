"""A client's own sessions, with the names and shapes of the Agent Application Protocol."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Literal

import trio
from pydantic import Field

from ....providers.contract.errors import Refusal
from ...core import Core
from ...serve.api.callers import Caller
from ...serve.api.calling import dispatch
from ...serve.api.table import Json, Runtime, SequenceNumber, operation
from ..service import Agent
from ..sessions.offer import Offer
from ..sessions.store import Session
from ..sessions.wire import (
    VERSION,
    AgentChange,
    AgentConfig,
    Message,
    Setup,
    Stop,
    ToolSpecs,
    TurnMessage,
)

PAGE = 50
_PING_S = 15.0


def _offer(core: Core, caller: Caller, name: str, version: str) -> Offer:
    agent = core[Agent]
    try:
        instance = agent.instances.for_client(caller.actor.principal, name, version)
        return agent.sessions.offer(instance)
    except Refusal:  # It cannot run here, and opening a session will say why.
        return Offer(agent.packages.get(name, version), (), ())


def _own(core: Core, caller: Caller, session_id: str) -> Session:
    return core[Agent].sessions.store.get(caller.principal, session_id)


def _show(session: Session) -> Json:
    return {"sessionId": session.id, **session.setup.to_json()}


@operation("session.agents")
def agents(core: Core, caller: Caller) -> Json:
    """Each agent, with the tools and options that the caller may use."""
    packages = core[Agent].packages
    offers = [_offer(core, caller, *e) for e in packages.latest() if packages.get(*e).is_agent]
    return {"version": VERSION, "agents": [offer.to_json() for offer in offers]}


@operation("session.open")
def open_session(
    core: Core,
    caller: Caller,
    agent: AgentConfig,
    messages: list[Message] | None = None,
    tools: ToolSpecs | None = None,
) -> Json:
    """Open a session with the caller's own instance of an agent. It runs nothing."""
    package, setup = core[Agent].packages.find(agent.name), Setup(agent=agent, tools=tools)
    instance = core[Agent].instances.for_client(caller.actor.principal, *package)
    session = core[Agent].sessions.open(caller.principal, instance, setup, messages or [])
    return {"sessionId": session.id}


@operation("session.list")
def sessions(core: Core, caller: Caller, after: SequenceNumber = 0) -> Json:
    """A page of the caller's sessions, oldest first. `next` is the next page's `after`."""
    page = "client = ? AND seq > ? AND is_closed IS NULL ORDER BY seq LIMIT ?"
    found = core[Agent].sessions.store.select(page, caller.principal, after, PAGE + 1)
    more = {"next": str(found[PAGE - 1].seq)} if found[PAGE:] else {}
    return {"sessions": [*map(_show, found[:PAGE])], **more}


@operation("session.show")
def show(core: Core, caller: Caller, id: str) -> Json:
    """A session's agent, options and tools."""
    return _show(_own(core, caller, id))


@operation("session.delete")
def delete(core: Core, caller: Caller, id: str) -> None:
    """End a session, and erase its messages and runs."""
    core[Agent].sessions.close(_own(core, caller, id))


@operation("session.history")
def history(core: Core, caller: Caller, id: str, type: Literal["compacted", "full"]) -> Json:
    """Every message. The two types are the same."""
    said = core[Agent].sessions.store.since(_own(core, caller, id), 0)
    return {"history": {type: [message for _, messages, _ in said for message in messages]}}


@operation("session.turn")
def turn(
    core: Core,
    caller: Caller,
    id: str,
    messages: Annotated[list[TurnMessage], Field(min_length=1)],
    agent: AgentChange | None = None,
    tools: ToolSpecs | None = None,
) -> Json:
    """Begin a turn, which goes on without its caller. `after` is for `session.read`."""
    session = _own(core, caller, id)
    setup = session.setup.changed(agent, tools)
    return {"after": core[Agent].sessions.begin_turn(session, messages, setup)}


@operation("session.read")
def read(core: Core, caller: Caller, id: str, after: SequenceNumber) -> Json:
    """A turn's messages so far, the run that is at work on it, and `stopReason` once it is over."""
    session, stop = _own(core, caller, id), None
    messages: list[Json] = []
    for seq, some, stop in core[Agent].sessions.store.since(session, after):
        after, messages = seq, messages + some
        if stop:
            break
    return {"messages": messages, "after": after, "run": session.job, "stopReason": stop}


@dataclass(slots=True)
class Progress:
    """What is new in a turn. With nothing in it, it says that the turn is still going."""

    messages: list[Json] = field(default_factory=list)
    draft: str = ""
    """All that the model has written so far of the message that follows those."""


async def follow_turn(
    runtime: Runtime,
    principal: str,
    session_id: str,
    after: int,
    deliver: Callable[[Progress], Awaitable[None]],
) -> Stop:
    """Until the turn ends. Nothing is queued, so a slow reader only gets larger pieces."""
    read_on = partial(dispatch, runtime, principal, "session.read")
    while True:
        changed = runtime.watch.changed
        page = await read_on({"id": session_id, "after": after})
        if page["messages"]:
            await deliver(Progress(page["messages"]))
        if page["stopReason"]:
            return Stop(page["stopReason"])
        after = page["after"]
        while not changed.is_set():
            live_text = runtime.agent.live_text
            grown = live_text.grown
            await deliver(Progress(draft=live_text.of(page["run"])))
            with trio.move_on_after(_PING_S):
                await _either(changed, grown)


async def _either(*events: trio.Event) -> None:
    async def wait(event: trio.Event) -> None:
        await event.wait()
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        for event in events:
            nursery.start_soon(wait, event)
