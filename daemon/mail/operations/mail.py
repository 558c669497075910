"""Reading mail, and following one message."""

from collections.abc import Callable
from functools import partial

from ....mesh import Wait
from ....providers.contract.actions import State
from ....providers.contract.errors import Failure
from ....providers.contract.links import Blocked, Up
from ...core import Core
from ...kernel.executor import Step
from ...kernel.slices import Slices
from ...people.service import People
from ...people.team.tuning import mismatches
from ...serve.api.callers import Caller
from ...serve.api.table import Json, PageSize, operation
from ...serve.operations.steps import not_yours, own_step, show_receipt, show_step
from ...serve.operations.trace import Narrator
from ..service import Mail

_PAGE = 100


@operation("mail.inbox", offline=True)
def inbox(
    core: Core, caller: Caller, limit: PageSize = None, before: str | None = None
) -> Slices[list[Json]]:
    """What has arrived, oldest first; with `limit`, only the latest `before` an id."""
    senders = caller.correspondents(core, "mail.inbox")
    if before is not None and not core[Mail].inbox.letter(before, senders):
        raise not_yours(before)
    read = partial(core[Mail].inbox.letters, senders=senders)
    return (yield from _latest(read, core[Mail].inbox.letter, caller.page(limit), before))


@operation("mail.outbox", offline=True)
def outbox(
    core: Core, caller: Caller, limit: PageSize = None, before: str | None = None
) -> Slices[list[Json]]:
    """What the caller sent and how it stands, paged like `mail.inbox`. The owner sees all."""
    before = before and own_step(core, caller, before).id
    sender = None if caller.as_owner else caller.principal
    read = partial(core[Mail].outbox.messages, principal=sender)
    return (yield from _latest(read, core.executor.steps.find, caller.page(limit), before))


def _latest(
    read: Callable[[int, str | None], list[Json]],
    find: Callable[[str], object],
    limit: int | None,
    before: str | None,
) -> Slices[list[Json]]:
    """What `read(limit, before)` would give, a page at a time."""
    found: list[Json] = []
    while True:
        size = min(_PAGE, limit - len(found)) if limit else _PAGE
        page = read(size, found[-1]["id"] if found else before)
        found += reversed(page)
        if len(page) < size or len(found) == limit:
            return found[::-1]
        yield None
        while found and not find(found[-1]["id"]):  # It was erased meanwhile.
            found.pop()


@operation("trace")
def trace(core: Core, caller: Caller, id: str) -> Json:
    """The latest 500 events of one message, step or bundle, who holds it, and the next retry."""
    stream = id.strip().lower() if caller.as_owner else own_step(core, caller, id).id
    narrator = Narrator(core)
    told = {"events": narrator.history(stream), "partial": narrator.has_more(stream)}
    if told["events"] and not core.executor.steps.find(stream):
        return {"id": stream} | told
    step = core.executor.steps.get(stream)
    live = {
        "reason": core[Mail].outbox.reason(step) + _channel_doubt(core, step),
        "recipients": core[Mail].outbox.recipients(step),
    }
    failure = _why_not_there(core, step) or step.failure
    receipt = show_receipt(core, step)
    return show_step(core, step) | live | {"failure": failure, "receipt": receipt} | told


def _channel_doubt(core: Core, step: Step) -> str:
    waits = {each.reason for each in core[Mail].post.progress(step.id)}
    if waits and (found := next(mismatches(core[People].team.roster, core.links), None)):
        return f"; {found}"
    has_radio = any(isinstance(link, Up) and link.tuning for link in core.links.values())
    if Wait.NO_ANSWER in waits and has_radio:
        causes = "they have left, or their daemon is off, or the channel is mismatched"
        return f"; {causes}: compare `waypost doctor` on both"
    return ""


def _why_not_there(core: Core, step: Step) -> Failure | None:
    waits = {each.reason for each in core[Mail].post.progress(step.id)}
    is_blocked = any(isinstance(link, Blocked) for link in core.links.values())
    if Wait.DUTY_CYCLE in waits or (Wait.NO_LINK in waits and is_blocked):
        return Failure.REGION_DENIAL
    for wait, failure in ((Wait.NO_LINK, Failure.ROUTE_UNAVAILABLE), (Wait.BUDGET, Failure.QUOTA)):
        if wait in waits:
            return failure
    if waits - {Wait.SENDING}:
        return Failure.DELAYED
    return Failure.EXPIRED if step.state is State.EXPIRED else None
