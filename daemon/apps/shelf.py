"""Where apps' data lives: in blobs, so that what is replaced or removed is erased for real.

A blob is a page: the CBOR of one or more `[key, value]` pairs, one after another. To change a key
is to write the rest of its page again.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import cbor2

from ..kernel.authority import OWNER
from ..kernel.record import Record
from ..kernel.slices import Slices, batches
from ..kernel.words.ids import new_id

FEW = 100
"""So many keys can be changed within one turn, though each lies on a page of its own."""
SPARE = "shelf::"
"""Begins the streams of pages that no app uses: a draft's, and those that wait to be erased."""
_PAGE_BYTES = 16 << 10
_PAGES_A_SLICE = 20
_KEYS_READ_A_SLICE = 3000


class _Page(NamedTuple):
    keys: list[str]
    content: bytes


class AppShelf:
    """A durable mapping, read from disk when first needed. Keys are as private as values.

    It is in the order last written, though after a restart the keys of one page stand together.
    """

    def __init__(self, record: Record, name: str) -> None:
        self._record = record
        self._stream = f"shelf:{name}"
        self._items: dict[str, Any] = {}
        self._blob_of: dict[str, bytes] = {}
        self._keys_in: dict[bytes, list[str]] = {}
        self._read_until: int | None = 0
        """The last of its rows that was read, or None once all have been."""
        self.writes = 0
        """How many keys have been changed since it was opened."""

    @property
    def items(self) -> dict[str, Any]:
        while self.read_some():
            pass
        return self._items

    def load(self) -> Slices[None]:
        while self.read_some():
            yield None

    def read_some(self) -> bool:
        """Reads a slice's worth of what is still unread. Returns whether there may be more."""
        if self._read_until is None:
            return False
        query = """SELECT page.rowid, blob, content
            FROM app_shelves AS page CROSS JOIN blobs ON blobs.id = blob
            WHERE shelf = ? AND page.rowid > ? ORDER BY page.rowid"""
        enough = len(self._items) + _KEYS_READ_A_SLICE
        for rowid, blob, content in self._record.rows(query, self._stream, self._read_until):
            pairs = dict(cbor2.loads(b"\x9f%b\xff" % content))  # As a list of no stated length.
            self._items |= pairs
            self._index(blob, list(pairs))
            if len(self._items) >= enough:
                self._read_until = rowid
                return True
        self._read_until = None
        return False

    def put(self, changes: Mapping[str, Any], causes: Sequence[int]) -> None:
        """None removes a key. Nothing is written for a value that is there already."""
        items = self.items
        if news := {key: value for key, value in changes.items() if items.get(key) != value}:
            self.writes += len(news)
            for key, value in news.items():
                self._items.pop(key, None)
                if value is not None:
                    self._items[key] = value
            self._save(news, causes)

    def replace(self, items: Mapping[str, Any], causes: Sequence[int]) -> None:
        if len(self.items) > FEW and self._keys_in:
            self._move(self._stream, SPARE, causes)
            self.writes += len(self._items)
            self._items, self._blob_of, self._keys_in = {}, {}, {}
        self.put(dict.fromkeys(self.items) | dict(items), causes)

    def changed_since(self, draft: "Draft") -> set[str]:
        if self.writes == draft.base_writes:
            return set()
        now, then = self.items, draft.base
        return {key for key, value in now.items() if then.get(key) is not value} | {
            key for key in then if key not in now
        }

    def adopt(self, draft: "Draft", causes: Sequence[int], but: Container[str] = ()) -> None:
        """Makes all of a draft's changes at once, except to the keys in `but`."""
        if len(draft.changes) <= FEW:
            self.put({key: value for key, value in draft.changes.items() if key not in but}, causes)
            return
        ours = (key for key in self.changed_since(draft) if key in but or key not in draft.changes)
        meanwhile = {key: self.items.get(key) for key in ours}
        self._move(self._stream, SPARE, causes)
        self._move(draft._stream, self._stream, causes)
        self._items, self._blob_of, self._keys_in = draft._items, draft._blob_of, draft._keys_in
        self.writes += len(draft.changes)
        self.put(meanwhile, causes)

    def _save(self, news: Mapping[str, Any], causes: Sequence[int]) -> None:
        old = list(dict.fromkeys(self._blob_of.pop(key) for key in news if key in self._blob_of))
        rest = [key for blob in old for key in self._keys_in.pop(blob) if key not in news]
        kept = [key for key in news if key in self._items]
        self._write([*self._paged(rest), *self._paged(kept)], old, causes)

    def _paged(self, keys: Sequence[str]) -> Iterator[_Page]:
        on_page, content = list[str](), bytearray()
        for key in keys:
            on_page.append(key)
            content += cbor2.dumps((key, self._items[key]))
            if len(content) >= _PAGE_BYTES:
                yield _Page(on_page, bytes(content))
                on_page, content = [], bytearray()
        if on_page:
            yield _Page(on_page, bytes(content))

    def _write(self, pages: Sequence[_Page], old: Sequence[bytes], causes: Sequence[int]) -> None:
        blobs = {str(n): page.content for n, page in enumerate(pages)}
        event = self._record.append(
            self._stream, "app.stored", OWNER.principal, causes=causes, blobs=blobs, erases=old
        )
        for page, blob in zip(pages, event.blobs.values(), strict=True):
            self._index(blob, page.keys)

    def _index(self, blob: bytes, keys: list[str]) -> None:
        self._keys_in[blob] = keys
        self._blob_of |= dict.fromkeys(keys, blob)

    def _move(self, source: str, target: str, causes: Sequence[int]) -> None:
        self._record.append(source, "app.moved", OWNER.principal, {"to": target}, causes=causes)


class Draft(AppShelf):
    """A shelf's copy, which any thread may change. The shelf can then `adopt` it in a moment."""

    def __init__(self, record: Record, base: Mapping[str, Any], base_writes: int) -> None:
        super().__init__(record, "")
        self._stream, self._read_until = SPARE + new_id(), None
        self.base, self.base_writes, self._items = dict(base), base_writes, dict(base)
        self.changes: dict[str, Any] = {}

    def stage(self) -> Slices[None]:
        """If it has many changes, writes all of it to spare pages."""
        keys = list(self._items) if len(self.changes) > FEW else []
        for pages in batches(self._paged(keys), _PAGES_A_SLICE):
            self._write(pages, old=(), causes=())
            yield None

    def _save(self, news: Mapping[str, Any], causes: Sequence[int]) -> None:
        self.changes |= news


class Shelves(dict[str, AppShelf]):
    """One app's, by name. They last from one of its versions to the next."""

    def __init__(self, record: Record, is_draft: bool = False) -> None:
        self._record, self._is_draft = record, is_draft

    def __missing__(self, name: str) -> AppShelf:
        self[name] = Draft(self._record, {}, 0) if self._is_draft else AppShelf(self._record, name)
        return self[name]

    @property
    def writes(self) -> int:
        return sum(shelf.writes for shelf in self.values())

    def copy(self) -> Self:
        """Of drafts."""
        drafts = type(self)(self._record, is_draft=True)
        drafts.update({name: Draft(self._record, s.items, s.writes) for name, s in self.items()})
        return drafts

    def drafts(self) -> dict[str, Draft]:
        return {name: each for name, each in self.items() if isinstance(each, Draft)}
