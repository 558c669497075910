"""Mail as conversations: what was sent and what came, by whom it is with."""

import sqlite3
from typing import Annotated

from pydantic import Field

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import OWNER
from ...kernel.home import Home
from ...kernel.record import Record
from ...kernel.slices import Slices, batches
from ...kernel.words.names import ambiguous, closest, name_key
from ...serve.api.callers import MAX_PAGE, Caller
from ...serve.api.table import Json, PageSize, SequenceNumber, operation
from ...serve.operations.steps import show_step
from ...upkeep.service import Upkeep
from ..actions import SendMessage
from ..conversations import Conversation, Conversations, Kind, Reader
from ..service import Mail
from .contacts import groups


@operation("conversation.list", offline=True)
def list_(
    core: Core, caller: Caller, limit: PageSize = None, before: SequenceNumber | None = None
) -> list[Json]:
    """Each person or group with mail that the caller may see, newest first, `before` a `seq`."""
    page: list[Json] = []
    most = caller.page(limit)
    filed, reader = _conversations(core, core.record), _reader(core, caller)
    for conversation, row in filed.recent(reader):
        # Mail to a group of one is its member's too, and `before` could not part those two.
        if most and len(page) >= most and row["seq"] != page[-1]["seq"]:
            break
        if before is None or row["seq"] < before:
            latest = {"seq": row["seq"], "latest": _show(core, row)}
            received = {"received_seq": filed.received_seq(conversation, reader)}
            page.append(_show_conversation(conversation) | latest | received)
    return page


@operation("conversation.read")
def read(
    core: Core,
    caller: Caller,
    name: str,
    before: SequenceNumber | None = None,
    limit: Annotated[int, Field(gt=0, le=MAX_PAGE)] = 30,
) -> Json:
    """The latest mail to and from a person or group, oldest first, and who would get a reply.

    Pass `next` as `before`.
    """
    filed, reader = _conversations(core, core.record), _reader(core, caller)
    try:
        named = _named(core, filed, name)
    except Refusal:
        if caller.as_owner:
            raise
        named = []  # The error would list names that this caller may not know.
    pages = [(one, rows) for one in named if (rows := filed.page(one, reader, limit + 1, before))]
    if not pages:
        nothing = dict.fromkeys(["kind", "seq", "received_seq", "next"])
        return nothing | {"name": name, "messages": [], "to": _recipients(core, caller, name)}
    conversation, rows = pages[0]
    is_open = conversation.kind in (Kind.CONTACT, Kind.GUEST, Kind.GROUP)
    return _show_conversation(conversation) | {
        "messages": [_show(core, row) for row in rows[-limit:]],
        "seq": filed.last_seq(conversation, reader),
        "received_seq": filed.received_seq(conversation, reader),
        "next": rows[1]["seq"] if rows[limit:] else None,
        "to": _recipients(core, caller, conversation.name) if is_open else [],
    }


def _recipients(core: Core, caller: Caller, name: str) -> list[str]:
    """Nobody, if the caller may not write to them all: it is told no name that it could not use."""
    try:
        keys = core[Mail].book.reach(name).destinations
    except Refusal:
        return []
    allowed = caller.correspondents(core, SendMessage.name)
    if allowed is not None and not {*keys} <= {*allowed}:
        return []
    label = core[Mail].book.contacts.label
    return [core.config.name if key == OWNER.principal else label(key) for key in keys]


@operation("conversation.delete", offline=True)
def delete(core: Core, caller: Caller, name: str, dry_run: bool = False) -> Slices[Json]:
    """Erase the mail with a person or group, but for what is on its way and in old `copies`."""
    found: dict[Conversation, list[str]] = {}
    with core.record.frozen() as saved:
        filed = _conversations(core, saved)
        for each in _named(core, filed, name):
            for ids in batches(filed.all_ids(each)):
                found.setdefault(each, []).extend(ids)
                yield None
    if not found:
        mend = "see `waypost conversation list`"
        raise Refusal("unknown_name", f"there is no conversation with {name!r}; {mend}")
    if len(found) > 1:
        mend = "rename the contact or group first"
        raise Refusal("ambiguous_name", f"several conversations are called {name!r}; {mend}")
    [(conversation, messages)] = found.items()
    upkeep, done = core[Upkeep], list[str]()
    for ids in batches(messages, 5000):
        done += upkeep.retention.finished(ids)
        yield None
    if not dry_run:
        quoting = yield from upkeep.retention.quoting(done)
        yield from upkeep.erasures.erase(caller.principal, [*sorted(quoting - {*done}), *done])
    kept = sorted({*messages} - {*done})
    home = Home(core.record.path.parent)
    copies = [str(each.relative_to(home.path)) for each in home.old_records()]
    return _show_conversation(conversation) | {"deleted": len(done), "kept": kept, "copies": copies}


def _named(core: Core, filed: Conversations, typed: str) -> list[Conversation]:
    """Contacts with no mail count too, so their names never find a similar name's mail."""
    conversations = [*filed]
    names = [*(each.name for each in conversations), *core[Mail].book.names()]
    keys = {name_key(name): name for name in closest(typed, names, lambda name: [name])}
    if len(keys) > 1:
        raise ambiguous(typed, keys.values())
    return [each for each in conversations if name_key(each.name) in keys]


def _conversations(core: Core, record: Record) -> Conversations:
    names = [group["name"] for group in groups(core)]
    return Conversations(record, core[Mail].book, core[Mail].parties, names)


def _reader(core: Core, caller: Caller) -> Reader:
    senders = caller.correspondents(core, "mail.inbox")
    return Reader(senders, None if caller.as_owner else caller.principal)


def _show_conversation(conversation: Conversation) -> Json:
    return {"name": conversation.name, "kind": conversation.kind}


def _show(core: Core, row: sqlite3.Row) -> Json:
    if row["sent_by"] is None:
        return {"sent": False, "seq": row["seq"], **(core[Mail].inbox.letter(row["id"]) or {})}
    step = core.executor.steps.get(row["id"])
    return show_step(core, step) | {
        "sent": True,
        "seq": row["seq"],
        "to": step.args["to"],
        "text": step.args["text"],
        "reason": core[Mail].outbox.reason(step),
    }
