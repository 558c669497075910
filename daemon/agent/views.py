"""The agent's tables. They stand apart, so that a node with no agent need not load one."""

import json
import sqlite3
from pathlib import Path

import cbor2

from ...providers.contract.actions import UNLABELLED
from ..kernel.record import Event, Record, View


def _on(view: View, kinds: str, statement: str, **defaults: object) -> None:
    """Each of these kinds of event runs one statement. Its parameters are the event's fields, its
    blobs by role, and its `stream`, `seq`, `at`, `wall` and `by`."""

    @view.on(*kinds.split())
    def run(sql: sqlite3.Connection, event: Event) -> None:
        head = {"stream": event.stream, "seq": event.seq, "at": event.at, "wall": event.wall}
        sql.execute(
            statement, {**defaults, **head, "by": event.principal, **event.data, **event.blobs}
        )


MODEL = View("model", "path TEXT", stream="'model'")
_on(MODEL, "model.chosen", "REPLACE INTO model (rowid, path) VALUES (1, :path)")

THOUGHTS = View("thoughts", "id TEXT PRIMARY KEY, at REAL", stream="id")
"""Whatever a model answered, so that it is erased in time even if no job came of it."""
_on(THOUGHTS, "agent.answered", "INSERT OR IGNORE INTO thoughts VALUES (:stream, :at)")

MODEL_SERVERS = View(
    "model_servers", "name TEXT PRIMARY KEY, url TEXT, model TEXT, key TEXT, timeout_s REAL"
)
_on(
    MODEL_SERVERS,
    "model.connected",
    """INSERT INTO model_servers VALUES (:name, :url, :model, :key, :timeout_s) ON CONFLICT (name)
    DO UPDATE SET url = :url, model = :model, key = :key, timeout_s = :timeout_s""",
)
_on(MODEL_SERVERS, "model.disconnected", "DELETE FROM model_servers WHERE name = :name")

TOOL_SERVERS = View("tool_servers", "name TEXT PRIMARY KEY, state BLOB")
_on(TOOL_SERVERS, "mcp.listed mcp.accepted", "REPLACE INTO tool_servers VALUES (:name, :state)")
_on(TOOL_SERVERS, "mcp.removed", "DELETE FROM tool_servers WHERE name = :name")

PROCEDURES = View(
    "procedures",
    """key TEXT, name TEXT, principal TEXT, via TEXT, job TEXT, plan BLOB,
    PRIMARY KEY (key, principal, via)""",
)
_on(
    PROCEDURES,
    "procedure.saved",
    "INSERT INTO procedures VALUES (:key, :name, :principal, :via, :job, :plan)",
)
_on(PROCEDURES, "procedure.removed", "DELETE FROM procedures WHERE key = :key AND job = :job")

PACKAGES = View(
    "packages",
    """name TEXT, version TEXT, integrity TEXT, signer TEXT, trusted INTEGER, archive BLOB,
    bundle BLOB, PRIMARY KEY (name, version)""",
)
"""A removed version keeps its row, with no archive, so that its number is never used again."""
_on(
    PACKAGES,
    "package.added",
    """REPLACE INTO packages
    VALUES (:name, :version, :integrity, :signer, :trusted, :archive, :bundle)""",
    bundle=None,
)
_on(
    PACKAGES,
    "package.removed",
    "UPDATE packages SET archive = NULL, bundle = NULL WHERE name = :name AND version = :version",
)

SIGNERS = View("signers", "id TEXT PRIMARY KEY, key BLOB")
_on(SIGNERS, "signer.trusted", "REPLACE INTO signers VALUES (:id, :key)")
_on(SIGNERS, "signer.dropped", "DELETE FROM signers WHERE id = :id")

RUNS = View(
    "runs",
    """id TEXT PRIMARY KEY, instance TEXT, version TEXT, has_schema INTEGER, timeout_s REAL,
    input BLOB, parent TEXT, step TEXT, actions TEXT""",
    indexes=["(instance)", "(parent)", "(step)"],
    stream="id",
)
_on(
    RUNS,
    "run.ordered",
    """INSERT INTO runs VALUES (:stream, :instance, :version, :has_schema, :timeout_s, :input,
    :parent, :step, :actions)""",
    **dict.fromkeys(["parent", "step", "actions"]),
)

WAKES = View(
    "wakes",
    """id TEXT PRIMARY KEY, instance TEXT, topic TEXT, wording BLOB, due REAL, since REAL,
    run TEXT, progress BLOB""",
    indexes=["(instance)", "(topic)", "(due)", "(since) WHERE due IS NOT NULL"],
)
_on(
    WAKES,
    "wake.set",
    "INSERT INTO wakes (id, instance, topic, wording) VALUES (:stream, :instance, :topic, :order)",
)
_on(
    WAKES,
    "wake.moved",
    """UPDATE wakes SET due = :due, since = :wall, run = :run, progress = :progress
    WHERE id = :stream""",
)
_on(WAKES, "wake.removed", "DELETE FROM wakes WHERE id = :stream")

WOKEN = View("woken", "run TEXT PRIMARY KEY, wake TEXT", stream="run")
"""Which wake ordered each run."""
_on(WOKEN, "wake.moved", "REPLACE INTO woken SELECT :run, :stream WHERE :run NOTNULL")

INSTANCES = View(
    "instances",
    """id TEXT PRIMARY KEY, name TEXT, principal TEXT, package TEXT, version TEXT, skills TEXT,
    model TEXT, cap_bytes INTEGER, UNIQUE (name, principal)""",
)
_on(INSTANCES, "instance.deleted", "DELETE FROM instances WHERE id = :stream")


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
_on(
    SESSIONS,
    "session.opened",
    """INSERT INTO sessions (seq, id, client, instance, labels, size)
    VALUES (:seq, :stream, :by, :instance, :labels, 0)""",
    labels=cbor2.dumps(UNLABELLED.to_data()),
)
_on(SESSIONS, "session.erased", "DELETE FROM sessions WHERE id = :stream")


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
