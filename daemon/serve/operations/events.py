"""Following the record from a sequence number, as far as it is the caller's to see."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, NoReturn

import trio
from pydantic import Field

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority.gaps import current_era, rewound
from ...kernel.record import Event
from ...mail.operations.app_data import may_read
from ...mail.service import Mail
from ..api.callers import MAX_PAGE, Caller
from ..api.calling import dispatch
from ..api.table import Json, Runtime, SequenceNumber, operation
from .trace import Narrator

# So that a client that is far behind takes many short turns, with mail moving between them.
_EVENTS_A_TURN = 200
_KEEP_ALIVE_S = 25.0
_GATHER_S = 0.05


@operation("events.read", offline=True)
def read(
    core: Core,
    caller: Caller,
    after: SequenceNumber | None = None,
    kinds: Annotated[tuple[str, ...], Field(max_length=64)] = (),
    limit: Annotated[int, Field(gt=0, le=MAX_PAGE)] = _EVENTS_A_TURN,
    era: SequenceNumber | None = None,
) -> Json:
    """What the caller may see of the next `limit` events. Go on from `seq` while `more`."""
    # A crash gives the numbers of unsaved events to others, which a follower would then skip.
    end = core.record.length if caller.as_owner else core.record.saved_length()
    after = end if after is None else rewound(core.record, after, era)
    if after > core.record.length:
        raise Refusal(
            "unknown_seq",
            f"the record ends at {core.record.length}; after a restore, clients give `era` too",
        )
    narrator = Narrator(core)
    events = [event for event in core.record.since(after, limit) if event.seq <= end]
    prefixes = tuple(f"{kind}." for kind in kinds or ())
    place = {"era": current_era(core.record)}
    shown = [
        narrator.tell(event) | details | place
        for event in events
        if not prefixes or f"{event.kind}.".startswith(prefixes)
        if (details := _details(core, caller, event)) is not None
    ]
    seq = events[-1].seq if events else after
    return {"events": shown, "seq": seq, "more": seq < end} | place


def _details(core: Core, caller: Caller, event: Event) -> Json | None:
    """What a client would otherwise have to ask for next. None hides the event."""
    match event.kind:
        case "inbox.added":
            letter = core[Mail].inbox.letter(
                event.stream, caller.correspondents(core, "mail.inbox")
            )
            if letter:  # The event outlasts its letter.
                return {"letter": letter}
        case "data.received" if may_read(core, caller, event):
            return {"data": core[Mail].app_data.show(event)}
        case "step.result" if caller.as_owner or event.principal == caller.principal:
            return {"state": event.data["state"], "reason": event.data["reason"]}
    return {} if caller.as_owner else None


async def follow(
    runtime: Runtime,
    principal: str,
    params: Mapping[str, Any],
    deliver: Callable[[Json], Awaitable[None]],
) -> NoReturn:
    """Delivers pages of `events.read` until it is refused. A page may be empty, as a sign of life.

    The record is the only queue: while `deliver` waits for a slow client, nothing else does.
    """
    with runtime.watch.stream_for(principal):
        while True:
            changed = runtime.watch.changed
            page = await dispatch(runtime, principal, "events.read", params)
            await deliver(page)
            params = {**params, "after": page["seq"], "era": page["era"]}
            if not page["more"]:
                with trio.move_on_after(_KEEP_ALIVE_S):
                    await changed.wait()
                await trio.sleep(_GATHER_S)
