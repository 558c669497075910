"""Checks that the record is whole and unaltered."""

from ...providers.contract.errors import Refusal
from .events import Event, chain_hash, salted_hash
from .record import Record


def verify(record: Record) -> str:
    """Returns the hash that commits to all of history, or raises `Refusal` at the first fault."""
    if (verdict := record.one("PRAGMA quick_check(1)")[0]) != "ok":
        raise _damaged(f"SQLite reports {verdict!r}")
    length, chained = 0, b""
    absent: dict[bytes, int] = {}
    for row in record.rows("SELECT * FROM events ORDER BY seq"):
        *columns, stored = row
        length, chained = length + 1, chain_hash(chained, columns)
        if row["seq"] != length:
            raise _damaged(f"event {length} is missing")
        if chained != stored:
            raise _damaged(f"event {length} was altered")
        event = Event.from_row(row)
        for blob_id in event.blobs.values():
            if not _is_present(record, blob_id, length):
                absent[blob_id] = length
        for blob_id in event.erases:
            absent.pop(blob_id, None)
    if length != record.length:
        raise _damaged(f"it ends at event {length}, but {record.length} were written")
    if absent:
        raise _damaged(f"the content of event {min(absent.values())} is missing")
    return chained.hex()


def _is_present(record: Record, blob_id: bytes, seq: int) -> bool:
    blob = record.one("SELECT salt, CAST(content AS BLOB) FROM blobs WHERE id = ?", blob_id)
    if blob is not None and salted_hash(*blob) != blob_id:
        raise _damaged(f"the content of event {seq} was altered")
    return blob is not None


def _damaged(fault: str) -> Refusal:
    return Refusal(
        "record_damaged", f"the record is damaged: {fault}; keep the file, and restore a backup"
    )
