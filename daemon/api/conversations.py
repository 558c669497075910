"""Mail as conversations: what was sent and what came, by whom it is with."""

import sqlite3
from typing import Annotated

from pydantic import Field

from ...providers.contract.errors import Refusal
from ..core import Core
from ..home import Home
from ..mail.conversations import Conversation, Conversations, Reader
from ..words.names import closest
from .callers import MAX_PAGE, Caller
from .contacts import groups
from .steps import show_step
from .table import Json, PageSize, SequenceNumber, operation


@operation("conversation.list", offline=True)
def list_(
    core: Core, caller: Caller, limit: PageSize = None, before: SequenceNumber | None = None
) -> list[Json]:
    """Each person or group with mail that the caller may see, newest first, `before` a `seq`."""
    page: list[Json] = []
    most = caller.page(limit)
    for conversation, row in _conversations(core).recent(_reader(core, caller)):
        # Mail to a group of one is its member's too, and `before` could not part those two.
        if most and len(page) >= most and row["seq"] != page[-1]["seq"]:
            break
        if before is None or row["seq"] < before:
            latest = {"seq": row["seq"], "latest": _show(core, row)}
            page.append(_show_conversation(conversation) | latest)
    return page


@operation("conversation.read")
def read(
    core: Core,
    caller: Caller,
    name: str,
    before: SequenceNumber | None = None,
    limit: Annotated[int, Field(gt=0, le=MAX_PAGE)] = 30,
) -> Json:
    """The latest mail to and from a person or group, oldest first, up to event `seq`.

    Pass `next` as `before`.
    """
    filed, reader = _conversations(core), _reader(core, caller)
    for conversation in closest(name, filed, lambda each: [each.name]):
        if rows := filed.entries(conversation, reader, limit + 1, before):
            # As in the inbox, a letter that was overtaken stands before the next one written.
            page = sorted(rows[:limit], key=lambda row: (row["place"], row["sequence"]))
            return _show_conversation(conversation) | {
                "messages": [_show(core, row) for row in page],
                "seq": rows[0]["seq"],
                "next": rows[limit - 1]["seq"] if rows[limit:] else None,
            }
    return {"name": name, "kind": None, "messages": [], "seq": None, "next": None}


@operation("conversation.delete", offline=True)
def delete(core: Core, caller: Caller, name: str, dry_run: bool = False) -> Json:
    """Erase the mail with a person or group, but for what is on its way and in old `copies`."""
    core.record.is_long_turn = True
    filed = _conversations(core)
    named = closest(name, filed, lambda each: [each.name])
    # No conversation shows what was sent to a group that is no more.
    named = named or [filed.of_group(name)]
    found = [(each, ids) for each in named if (ids := filed.all_ids(each))]
    if not found:
        mend = "see `waypost conversation list`"
        raise Refusal("unknown_name", f"there is no conversation with {name!r}; {mend}")
    if found[1:]:
        mend = "rename the contact or group first"
        raise Refusal("ambiguous_name", f"several conversations are called {name!r}; {mend}")
    [(conversation, messages)] = found
    done = core.retention.finished(messages)
    if not dry_run:
        core.record.forget(caller.principal, sorted({*done, *core.retention.quoting(done)}))
    kept = sorted({*messages} - {*done})
    home = Home(core.record.path.parent)
    copies = [str(each.relative_to(home.path)) for each in home.old_records()]
    return _show_conversation(conversation) | {"deleted": len(done), "kept": kept, "copies": copies}


def _conversations(core: Core) -> Conversations:
    return Conversations(core.record, core.book, [group["name"] for group in groups(core)])


def _reader(core: Core, caller: Caller) -> Reader:
    senders = caller.correspondents(core, "mail.inbox")
    return Reader(senders, None if caller.as_owner else caller.principal)


def _show_conversation(conversation: Conversation) -> Json:
    return {"name": conversation.name, "kind": conversation.kind}


def _show(core: Core, row: sqlite3.Row) -> Json:
    if row["sent_by"] is None:
        return {"sent": False, **(core.inbox.letter(row["id"]) or {})}
    step = core.executor.steps.get(row["id"])
    return show_step(core, step) | {
        "sent": True,
        "to": step.args["to"],
        "text": step.args["text"],
        "reason": core.outbox.reason(step),
    }
