"""Searching one workspace's notes and text files.

The FTS5 index is made in memory for each search. One on the disk would outlive what is erased,
and one that instances shared would let each learn of the others' words through its ranking.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from .workspace import Entry, Kind, Workspace

_MAX_WORDS = 32
# Up to 1,000 characters, ending where a paragraph does, or else a line, or else a word.
_PASSAGE = re.compile(r".{1,1000}\Z|.{200,1000}\n\s*\n|.{200,1000}\n|.{200,1000}\s|.{1000}", re.S)
_TOKENIZER = "porter unicode61 remove_diacritics 2"


@dataclass(frozen=True, slots=True)
class Passage:
    source: Entry
    text: str


def recall(workspace: Workspace, question: str, limit: int) -> list[Passage]:
    """The best matches of any of its words, or with no words the latest notes."""
    if not (words := re.findall(r"\w+", question)[:_MAX_WORDS]):
        notes = reversed(workspace.entries(Kind.NOTE)[-limit:])
        return [Passage(note, workspace.read(note).decode(errors="replace")) for note in notes]
    passages = list(_passages(workspace))
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(f"CREATE VIRTUAL TABLE t USING fts5(a, content='', tokenize='{_TOKENIZER}')")
        rows = enumerate(passage.text for passage in passages)
        index.executemany("INSERT INTO t (rowid, a) VALUES (?, ?)", rows)
        found = index.execute(
            "SELECT rowid FROM t WHERE t MATCH ? ORDER BY rank, rowid DESC LIMIT ?",
            (" OR ".join(f'"{word}"' for word in words), limit),
        )
        return [passages[number] for (number,) in found]


def _passages(workspace: Workspace) -> Iterator[Passage]:
    for entry in workspace.entries(Kind.NOTE, Kind.FILE):
        if b"\0" not in (content := workspace.read(entry)):
            text = content.decode("utf-8-sig", errors="replace")
            parts = [text] if entry.kind is Kind.NOTE else _PASSAGE.findall(text)
            yield from (Passage(entry, part.strip()) for part in parts)
