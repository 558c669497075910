"""Searching the record, and walking from an event to its causes."""

from typing import Annotated

from pydantic import Field

from ...providers.contract.errors import Refusal
from ..core import Core
from ..names import fold_name
from ..record import Event
from ..trace import Narrator, kinds_saying
from .callers import MAX_PAGE
from .table import Json, SequenceNumber, operation

_MAX_WORDS = 8
_MAX_ANCESTORS = 100

Words = Annotated[str, Field(max_length=200)]


@operation("record.search", offline=True)
def search(
    core: Core,
    words: Words = "",
    kind: Words = "",
    before: SequenceNumber | None = None,
    limit: Annotated[int, Field(gt=0, le=MAX_PAGE)] = 50,
) -> Json:
    """Events with all these words, newest first, each with its causes. Pass `next` as `before`."""
    if len(words.split()) > _MAX_WORDS:
        raise Refusal("invalid_params", f"search for at most {_MAX_WORDS} words")
    conditions: list[str] = ["seq < ?"]
    values: list[object] = [core.record.length + 1 if before is None else before]
    if kind := kind.strip().lower():
        conditions.append("instr(kind || '.', ?) = 1")
        values.append(f"{kind}.")
    for word in words.split():
        ways = _ways_to_match(core, word)
        conditions.append(f"({' OR '.join(sql for sql, _ in ways)})")
        values += [value for _, value in ways]
    rows = core.record.rows(
        f"SELECT * FROM events WHERE {' AND '.join(conditions)} ORDER BY seq DESC LIMIT ?",
        *(*values, limit + 1),
    )
    found, tell = [*map(Event.from_row, rows)], Narrator(core.record, core.book.contacts).tell
    return {
        "events": [
            tell(event) | {"because": [tell(core.record.event(seq)) for seq in event.causes]}
            for event in found[:limit]
        ],
        "next": found[limit - 1].seq if found[limit:] else None,
    }


def _ways_to_match(core: Core, word: str) -> list[tuple[str, object]]:
    """Sentences are not stored, so look in what they are made of, and in the texts of mail."""
    ways: list[tuple[str, object]] = [
        ("instr(kind || ' ' || stream || ' ' || principal, ?)", word.lower())
    ]
    ways += [("kind = ?", kind) for kind in kinds_saying(word.lower())]
    for contact in core.book.contacts:
        if fold_name(word) in fold_name(contact.name).split():
            ways += [("instr(body, ?)", contact.key.encode()), ("stream = ?", contact.key)]
    for spelling in dict.fromkeys([word, word.lower(), word.capitalize()]):
        ways += [
            (sql, spelling.encode())
            for sql in ("instr(body, ?)", _in_texts("inbox", "text"), _in_texts("steps", "call"))
        ]
    return ways


def _in_texts(view: str, blob: str) -> str:
    return (
        f"stream IN (SELECT {view}.id FROM {view} CROSS JOIN blobs ON blobs.id = {view}.{blob}"
        " WHERE instr(content, ?))"
    )


@operation("record.event", offline=True)
def event(core: Core, seq: SequenceNumber) -> Json:
    """One event, with all that led to it in `because`, nearest first."""
    if not 0 < seq <= core.record.length:
        raise Refusal("unknown_seq", f"the record has the events 1 to {core.record.length}")
    chain: list[Event] = []
    waiting = {seq}
    while waiting and len(chain) <= _MAX_ANCESTORS:
        waiting.remove(latest := max(waiting))
        chain.append(core.record.event(latest))
        waiting.update(chain[-1].causes)
    first, *because = map(Narrator(core.record, core.book.contacts).tell, chain)
    return first | {"because": because}
