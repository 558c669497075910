"""Checks that the record is whole and unaltered."""

from .checkpoint import Checkpoint
from .damage import Damaged
from .events import Event, chain_hash, salted_hash
from .record import Record


def verify(record: Record, key: str) -> str:
    """Returns the hash that commits to all of history, or raises `Damaged` at the first fault."""
    if (verdict := record.one("PRAGMA quick_check(1)")[0]) != "ok":
        raise Damaged(f"SQLite reports {verdict!r}")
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
            raise Damaged(f"event {length} is missing")
        if chained != stored or (length == checkpoint.seq and chained != checkpoint.hash):
            raise Damaged(f"event {length} was altered")
        event = Event.from_row(row)
        for blob in event.blobs.values():
            if fault := _fault(record, blob, f"event {length}"):
                absent[blob] = fault
        for blob in event.erases:
            absent.pop(blob, None)
    if length != record.length:
        raise Damaged(f"it ends at event {length}, but {record.length} were written")
    for fault in absent.values():
        raise Damaged(fault)
    return chained.hex()


def _verified_checkpoint(record: Record, key: str) -> Checkpoint:
    checkpoints = record.checkpoints
    if not checkpoints.is_signed_by(key):
        raise Damaged("its checkpoint is not signed by this node")
    checkpoint = checkpoints.current()
    if checkpoints.digest_of_snapshot() != checkpoint.snapshot:
        raise Damaged("its snapshot was altered")
    for (first, last), digest in checkpoint.kept.items():
        if checkpoints.digest_of_events(first, last) != digest:
            raise Damaged(f"one of the events {first} to {last} is missing or was altered")
    return checkpoint


def _fault(record: Record, blob_id: bytes, whose: str) -> str | None:
    """What is wrong with a blob. The caller drops the fault if a later event erased it."""
    blob = record.one("SELECT salt, CAST(content AS BLOB) FROM blobs WHERE id = ?", blob_id)
    if blob is None:
        return f"the content of {whose} is missing"
    return None if salted_hash(*blob) == blob_id else f"the content of {whose} was altered"
