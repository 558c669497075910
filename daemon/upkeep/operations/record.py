"""Checking and exporting the record."""

import base64
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.record import Record
from ...kernel.record.archive import Archive
from ...kernel.record.outside import read_outside
from ...kernel.record.repair import repair_views
from ...kernel.record.span import Span
from ...kernel.record.verify import verify
from ...kernel.slices import Slices
from ...serve.api.table import Json, SequenceNumber, operation
from ..service import Upkeep

# Letters, and what steps were asked and answered. Other content may hold keys or others' mail.
_TEXTS = {"inbox.added": "text", "step.proposed": "call", "step.result": "result"}
_MAX_TEXT_BYTES = 4 << 20


@operation("record.verify", offline=True)
def verify_record(core: Core) -> Slices[Json]:
    """Check the hash chain and every blob."""

    def check(record: Record) -> Json:
        return {"ok": True, "hash": verify(record, core.identity.key), "events": record.length}

    return (yield from read_outside(core.record, check))


@operation("record.rebuild", offline=True)
def rebuild_record(core: Core) -> Slices[Json]:
    """Derive every view again from the events, once they verify, and replace any that differs."""
    report = yield from verify_record(core)
    if (yield from repair_views(core.record)):
        core.stale = True
    return report


@operation("record.size", offline=True)
def size(core: Core) -> Json:
    """How much of their caps the record and its archive take."""
    return {
        "size_bytes": core.record.size_bytes(),
        "max_bytes": core[Upkeep].retention.max_bytes,
        "archive_bytes": core[Upkeep].archive.size_bytes(),
        "max_archive_bytes": core[Upkeep].retention.max_archive_bytes,
        "events": core.record.length,
        "archived": core[Upkeep].archive.last,
    }


@operation("record.export", offline=True)
def export(
    core: Core,
    after: SequenceNumber | None = None,
    until: SequenceNumber | None = None,
    within_s: Annotated[float, Field(gt=0)] | None = None,
    with_text: bool = False,
) -> Slices[Json]:
    """Signed events in base64. Go on after `last` while it is short of `until`."""
    since = None if within_s is None else core.clock.now() - within_s

    def read(record: Record) -> Json:
        archive = Archive(record, core.identity)
        end = record.length if until is None else min(until, record.length)
        first = archive.first_readable() if after is None else after + 1
        if since is not None:
            first = max(first, archive.first_since(since))
        if first > end:
            where = f"from {first} to {end}; the record ends at {record.length}"
            raise Refusal("unknown_seq", f"no event lies there, {where}")
        span = archive.span(first, end)
        span = _with_text(record, span) if with_text else span
        signed = base64.b64encode(span.signed(core.identity)).decode()
        return {"span": signed, "first": span.first, "last": span.last, "until": end}

    return (yield from read_outside(core.record, read))


def _with_text(record: Record, span: Span) -> Span:
    content: dict[bytes, tuple[bytes, bytes]] = {}
    size = 0
    for count, event in enumerate(span.events()):
        if size > _MAX_TEXT_BYTES:
            return replace(span, rows=span.rows[:count], content=content)
        blob = event.blobs.get(_TEXTS.get(event.kind, ""))
        if blob and (row := record.one("SELECT salt, content FROM blobs WHERE id = ?", blob)):
            content[blob] = tuple(row)
            size += len(row["content"])
    return replace(span, content=content)
