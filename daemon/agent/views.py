"""The agent's tables. They stand apart, so that a node with no agent need not load one."""

import json
import sqlite3
from pathlib import Path

import cbor2

from ...providers.contract.actions import UNLABELLED
from ..kernel.record import Event, Record, View

MODEL = View("model", "path TEXT", stream="'model'")
MODEL.run_on("model.chosen", "REPLACE INTO model (rowid, path) VALUES (1, :path)")

THOUGHTS = View("thoughts", "id TEXT PRIMARY KEY, at REAL", stream="id")
"""Whatever a model answered, so that it is erased in time even if no job came of it."""
THOUGHTS.run_on("agent.answered", "INSERT OR IGNORE INTO thoughts VALUES (:stream, :at)")

MODEL_SERVERS = View(
    "model_servers", "name TEXT PRIMARY KEY, url TEXT, model TEXT, key TEXT, timeout_s REAL"
)
MODEL_SERVERS.run_on(
    "model.connected",
    """INSERT INTO model_servers VALUES (:name, :url, :model, :key, :timeout_s) ON CONFLICT (name)
    DO UPDATE SET url = :url, model = :model, key = :key, timeout_s = :timeout_s""",
)
MODEL_SERVERS.run_on("model.disconnected", "DELETE FROM model_servers WHERE name = :name")

TOOL_SERVERS = View("tool_servers", "name TEXT PRIMARY KEY, state BLOB")
TOOL_SERVERS.run_on("mcp.listed mcp.accepted", "REPLACE INTO tool_servers VALUES (:name, :state)")
TOOL_SERVERS.run_on("mcp.removed", "DELETE FROM tool_servers WHERE name = :name")

PROCEDURES = View(
    "procedures",
    """key TEXT, name TEXT, principal TEXT, via TEXT, job TEXT, plan BLOB,
    PRIMARY KEY (key, principal, via)""",
)
PROCEDURES.run_on(
    "procedure.saved", "INSERT INTO procedures VALUES (:key, :name, :principal, :via, :job, :plan)"
)
PROCEDURES.run_on("procedure.removed", "DELETE FROM procedures WHERE key = :key AND job = :job")

PACKAGES = View(
    "packages",
    """name TEXT, version TEXT, integrity TEXT, signer TEXT, trusted INTEGER, archive BLOB,
    bundle BLOB, PRIMARY KEY (name, version)""",
)
"""A removed version keeps its row, with no archive, so that its number is never used again."""
PACKAGES.run_on(
    "package.added",
    """REPLACE INTO packages
    VALUES (:name, :version, :integrity, :signer, :trusted, :archive, :bundle)""",
    bundle=None,
)
PACKAGES.run_on(
    "package.removed",
    "UPDATE packages SET archive = NULL, bundle = NULL WHERE name = :name AND version = :version",
)

SIGNERS = View("signers", "id TEXT PRIMARY KEY, key BLOB")
SIGNERS.run_on("signer.trusted", "REPLACE INTO signers VALUES (:id, :key)")
SIGNERS.run_on("signer.dropped", "DELETE FROM signers WHERE id = :id")

RUNS = View(
    "runs",
    """id TEXT PRIMARY KEY, instance TEXT, version TEXT, has_schema INTEGER, timeout_s REAL,
    input BLOB, parent TEXT, step TEXT, actions TEXT""",
    indexes=["(instance)", "(parent)", "(step)"],
    stream="id",
)
RUNS.run_on(
    "run.ordered",
    """INSERT INTO runs VALUES (:stream, :instance, :version, :has_schema, :timeout_s, :input,
    :parent, :step, :actions)""",
    parent=None,
    step=None,
    actions=None,
)

WAKES = View(
    "wakes",
    """id TEXT PRIMARY KEY, instance TEXT, topic TEXT, wording BLOB, due REAL, since REAL,
    run TEXT, progress BLOB""",
    indexes=["(instance)", "(topic)", "(due)", "(since) WHERE due IS NOT NULL"],
)
WAKES.run_on(
    "wake.set",
    "INSERT INTO wakes (id, instance, topic, wording) VALUES (:stream, :instance, :topic, :order)",
)
WAKES.run_on(
    "wake.moved",
    """UPDATE wakes SET due = :due, since = :wall, run = :run, progress = :progress
    WHERE id = :stream""",
)
WAKES.run_on("wake.removed", "DELETE FROM wakes WHERE id = :stream")

WOKEN = View("woken", "run TEXT PRIMARY KEY, wake TEXT", stream="run")
"""Which wake ordered each run."""
WOKEN.run_on("wake.moved", "REPLACE INTO woken SELECT :run, :stream WHERE :run NOTNULL")

INSTANCES = View(
    "instances",
    """id TEXT PRIMARY KEY, name TEXT, principal TEXT, package TEXT, version TEXT, skills TEXT,
    model TEXT, cap_bytes INTEGER, UNIQUE (name, principal)""",
)
INSTANCES.run_on("instance.deleted", "DELETE FROM instances WHERE id = :stream")


@INSTANCES.on("instance.made", "instance.changed")
def _set_instance(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(
        "REPLACE INTO instances"
        " VALUES (:id, :name, :principal, :package, :version, :skills, :model, :cap_bytes)",
        {**event.data, "skills": json.dumps(event.data["skills"])},
    )


ENTRIES = View(
    "entries",
    """id INTEGER PRIMARY KEY, keeper TEXT, kind TEXT, name BLOB, version INTEGER, size INTEGER,
    labels BLOB, time REAL, content BLOB, readers TEXT DEFAULT ''""",
    indexes=["(keeper, kind)", "(readers) WHERE readers != ''"],
)


@ENTRIES.on("entry.kept")
def _add_entry(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(
        """INSERT INTO entries (id, keeper, kind, name, version, size, labels, time, content)
        VALUES (:id, :keeper, :kind, :name, :version, :size, :labels, :time, :content)""",
        {**event.data, **event.blobs, "labels": cbor2.dumps(event.data["labels"])}
        | {"id": event.seq, "keeper": event.stream},
    )


@ENTRIES.on("entry.dropped")
def _drop_entries(sql: sqlite3.Connection, event: Event) -> None:
    sql.executemany("DELETE FROM entries WHERE id = ?", [(each,) for each in event.data["ids"]])


_SWAP_KEEPERS = "SET keeper = iif(keeper = ?1, ?2, ?1) WHERE keeper IN (?1, ?2)"


@ENTRIES.on("entry.swapped")
def _swap_entries(sql: sqlite3.Connection, event: Event) -> None:
    keepers = event.stream, event.data["with"]
    sql.execute(f"UPDATE entries {_SWAP_KEEPERS} AND kind != 'checkpoint'", keepers)


@ENTRIES.on("entry.shared")
def _set_readers(sql: sqlite3.Connection, event: Event) -> None:
    readers = " ".join(event.data["readers"])
    sql.execute("UPDATE entries SET readers = ? WHERE id = ?", (readers, event.data["id"]))


PIECES = View(
    "pieces",
    """entry INTEGER, number INTEGER, keeper TEXT, weight INTEGER, content BLOB, shard BLOB,
    PRIMARY KEY (entry, number)""",
    indexes=["(keeper, shard)"],
)
"""Each piece of a note or a file, and the shard of the search index that covers it, if any."""
PIECE_BYTES = 32 << 10
SHARDS_OF = "SELECT shard FROM pieces WHERE entry IN (SELECT value FROM json_each(?))"
_ENTRY_WEIGHT = 200  # Fetching an entry takes about as long as indexing this many bytes.


@PIECES.on("entry.kept")
def _add_pieces(sql: sqlite3.Connection, event: Event) -> None:
    size = event.data["size"] * (event.data["kind"] in ("file", "note"))
    for number, start in enumerate(range(0, size, PIECE_BYTES)):
        weight = min(PIECE_BYTES, size - start) + _ENTRY_WEIGHT
        row = event.seq, number, event.stream, weight, event.blobs["content"]
        sql.execute("INSERT INTO pieces VALUES (?, ?, ?, ?, ?, NULL)", row)


@PIECES.on("entry.indexed")
def _cover_pieces(sql: sqlite3.Connection, event: Event) -> None:
    rows = [(event.blobs["shard"], *piece) for piece in event.data["pieces"]]
    sql.executemany("UPDATE pieces SET shard = ? WHERE entry = ? AND number = ?", rows)


@PIECES.on("entry.swapped")
def _swap_pieces(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute(f"UPDATE pieces {_SWAP_KEEPERS}", (event.stream, event.data["with"]))


@PIECES.on("entry.dropped")
def _drop_pieces(sql: sqlite3.Connection, event: Event) -> None:
    query = f"UPDATE pieces SET shard = NULL WHERE keeper = ? AND shard IN ({SHARDS_OF})"
    sql.execute(query, (event.stream, json.dumps(event.data["ids"])))
    sql.executemany("DELETE FROM pieces WHERE entry = ?", [(each,) for each in event.data["ids"]])


SESSIONS = View(
    "sessions",
    """seq INTEGER PRIMARY KEY, id TEXT UNIQUE, client TEXT, instance TEXT, setup BLOB, labels BLOB,
    size INTEGER, job TEXT, may_call INTEGER, is_busy INTEGER, is_closed INTEGER""",
    indexes=["(client)", "(job)", "(seq) WHERE is_busy OR is_closed"],
    stream="id",
)
_SESSION_COLUMNS = {"setup", "labels", "size", "job", "may_call", "is_busy", "is_closed"}
SESSIONS.run_on(
    "session.opened",
    """INSERT INTO sessions (seq, id, client, instance, labels, size)
    VALUES (:seq, :stream, :by, :instance, :labels, 0)""",
    labels=cbor2.dumps(UNLABELLED.to_data()),
)
SESSIONS.run_on("session.erased", "DELETE FROM sessions WHERE id = :stream")


@SESSIONS.on("session.set_up", "session.said", "session.ran", "session.stopped", "session.closed")
def _change(sql: sqlite3.Connection, event: Event) -> None:
    changes = {**event.data, **event.blobs}
    for column in changes.keys() & _SESSION_COLUMNS:
        query = f"UPDATE sessions SET {column} = ? WHERE id = ?"
        sql.execute(query, (changes[column], event.stream))


VIEWS = [MODEL, THOUGHTS, MODEL_SERVERS, TOOL_SERVERS, PROCEDURES, PACKAGES, SIGNERS]
VIEWS += [INSTANCES, ENTRIES, PIECES, RUNS, SESSIONS, WAKES, WOKEN]


def chosen_model(record: Record) -> Path | None:
    row = record.one("SELECT path FROM model")
    return Path(row["path"]) if row else None
