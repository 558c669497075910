"""Checks that the record is whole and unaltered."""

from ...providers.contract.errors import Refusal
from .checkpoint import Checkpoint
from .events import Event, chain_hash, salted_hash
from .record import Record


def verify(record: Record, key: str) -> str:
    """Returns the hash that commits to all of history, or raises `Refusal` at the first fault."""
    if (verdict := record.one("PRAGMA quick_check(1)")[0]) != "ok":
        raise _damaged(f"SQLite reports {verdict!r}")
    checkpoint = _verified_checkpoint(record, key)
    absent = {
        blob: fault
        for blob in record.checkpoints.blobs()
        if (fault := _fault(record, blob, f"an event before {checkpoint.seq + 1}"))
    }
    length, chained = checkpoint.archived, checkpoint.archived_hash
    for row in record.rows("SELECT * FROM events WHERE seq > ? ORDER BY seq", length):
        *columns, stored = row
        length, chained = length + 1, chain_hash(chained, columns)
        if row["seq"] != length:
            raise _damaged(f"event {length} is missing")
        if chained != stored or (length == checkpoint.seq and chained != checkpoint.hash):
            raise _damaged(f"event {length} was altered")
        event = Event.from_row(row)
        for blob in event.blobs.values():
            if fault := _fault(record, blob, f"event {length}"):
                absent[blob] = fault
        for blob in event.erases:
            absent.pop(blob, None)
    if length != record.length:
        raise _damaged(f"it ends at event {length}, but {record.length} were written")
    for fault in absent.values():
        raise _damaged(fault)
    return chained.hex()


def _verified_checkpoint(record: Record, key: str) -> Checkpoint:
    checkpoints = record.checkpoints
    if not checkpoints.is_signed_by(key):
        raise _damaged("its checkpoint is not signed by this node")
    checkpoint = checkpoints.current()
    if checkpoints.digest_of_snapshot() != checkpoint.snapshot:
        raise _damaged("its snapshot was altered")
    for (first, last), digest in checkpoint.kept.items():
        if checkpoints.digest_of_events(first, last) != digest:
            raise _damaged(f"one of the events {first} to {last} is missing or was altered")
    return checkpoint


def _fault(record: Record, blob_id: bytes, whose: str) -> str | None:
    """It is no fault after all if a later event erased the blob."""
    blob = record.one("SELECT salt, CAST(content AS BLOB) FROM blobs WHERE id = ?", blob_id)
    if blob is None:
        return f"the content of {whose} is missing"
    return None if salted_hash(*blob) == blob_id else f"the content of {whose} was altered"


def _damaged(fault: str) -> Refusal:
    return Refusal(
        "record_damaged", f"the record is damaged: {fault}; keep the file, and restore a backup"
    )
