"""Searching the record, and walking from an event to its causes."""

from typing import Annotated

from pydantic import Field

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.record import Event
from ...kernel.words.names import fold_name
from ...mail.service import Mail
from ..api.callers import MAX_PAGE
from ..api.table import Json, SequenceNumber, operation
from .trace import Narrator, kinds_saying

_MAX_WORDS = 8
_SPAN = 10_000
_MAX_ANCESTORS = 100

# A step or letter matches as a whole, so that its words find all of its events.
_STREAM_TEXTS = [
    (
        "steps.id",
        "steps CROSS JOIN blobs ON blobs.id = call",
        "content || action || ' ' || state || ' ' || reason || steps.principal",
    ),
    ("inbox.id", "inbox CROSS JOIN blobs ON blobs.id = inbox.text", "content"),
    ("clients.principal", "clients", "clients.principal"),
]

Words = Annotated[str, Field(max_length=200)]


@operation("record.search", offline=True)
def search(
    core: Core,
    words: Words = "",
    kind: Words = "",
    before: SequenceNumber | None = None,
    limit: Annotated[int, Field(gt=0, le=MAX_PAGE)] = 50,
) -> Json:
    """Events with all these words, newest first, each with its causes. Pass `next` as `before`.

    A call reads 10,000 events, and is `partial` if older ones may fill its page. A `kind` with a
    leading minus, such as `-budget`, is left out.
    """
    if len(words.split()) > _MAX_WORDS:
        raise Refusal("invalid_params", f"search for at most {_MAX_WORDS} words")
    end = core.record.length + 1
    end = end if before is None else min(end, before)
    # Archiving leaves gaps, so count the events themselves.
    query = "SELECT seq FROM events WHERE seq < ? ORDER BY seq DESC LIMIT 1 OFFSET ?"
    beyond = core.record.one(query, end, _SPAN)
    span = range(beyond["seq"] + 1 if beyond else 1, end)
    found = _matches(core, words, kind, span, limit + 1)
    older = span.start if span.start > 1 else None
    tell = Narrator(core).tell
    return {
        "events": [
            tell(event) | {"because": [*map(tell, core.record.events(event.causes))]}
            for event in found[:limit]
        ],
        "next": found[limit - 1].seq if found[limit:] else older,
        "partial": len(found) < limit and older is not None,
    }


def _matches(core: Core, words: str, kind: str, span: range, limit: int) -> list[Event]:
    in_span = f"seq >= {span.start} AND seq < {span.stop}"
    in_streams = [
        f"stream IN (SELECT {stream} FROM {tables}"
        f" WHERE {stream} IN streams AND instr(lower({text}), lower(?)))"
        for stream, tables, text in _STREAM_TEXTS
    ]
    conditions = [in_span]
    values: list[object] = []
    if kind := kind.strip().lower():
        conditions.append(f"instr(kind || '.', ?) {'!=' if kind.startswith('-') else '='} 1")
        values.append(f"{kind.removeprefix('-')}.")
    for word in words.split():
        ways = _ways_to_match(core, word, in_streams)
        conditions.append(f"({' OR '.join(sql for sql, _ in ways)})")
        values += [value for _, value in ways]
    query = (
        f"WITH streams AS (SELECT DISTINCT +stream FROM events WHERE {in_span})"
        f" SELECT * FROM events WHERE {' AND '.join(conditions)} ORDER BY seq DESC LIMIT ?"
    )
    return [*map(Event.from_row, core.record.rows(query, *values, limit))]


def _ways_to_match(core: Core, word: str, in_streams: list[str]) -> list[tuple[str, object]]:
    """Sentences are not stored, so look in what they are made of, and in the texts of mail."""
    ways: list[tuple[str, object]] = [
        ("instr(kind, ?)", word.lower()),
        ("stream = ?", word.lower()),
    ]
    ways += [("kind = ?", kind) for kind in kinds_saying(word.lower())]
    for contact in core[Mail].book.contacts:
        if fold_name(word) in fold_name(contact.name).split():
            ways += [("instr(body, ?)", contact.key.encode()), ("stream = ?", contact.key)]
    # SQLite folds the case of ASCII alone.
    spellings = [word] if word.isascii() else {word, word.lower(), word.capitalize()}
    return ways + [(sql, each) for each in spellings for sql in in_streams]


@operation("record.show", offline=True)
def event(core: Core, seq: SequenceNumber) -> Json:
    """One event, with all that led to it in `because`, nearest first."""
    if not 0 < seq <= core.record.length:
        raise Refusal("unknown_seq", f"the record has the events 1 to {core.record.length}")
    chain: list[Event] = []
    waiting = {seq}
    while waiting and len(chain) <= _MAX_ANCESTORS:
        waiting.remove(latest := max(waiting))
        for found in core.record.events([latest]):
            chain.append(found)
            waiting.update(found.causes)
    if not chain:
        mend = f"see `waypost record export FILE --after {seq - 1} --until {seq}`"
        raise Refusal("unknown_seq", f"event {seq} has been archived; {mend}")
    first, *because = map(Narrator(core).tell, chain)
    return first | {"because": because}
