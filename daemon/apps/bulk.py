"""Changes to more of an app's records than one turn could store.

The change is worked out on a copy of the app's shelves, outside any turn. The copy is written to
spare pages, a slice at a time. One commit then puts those in the place of the app's own pages,
which become spare and are erased afterwards. So a kill leaves all of the change or none.
"""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import TypeVar

from ...providers.contract.errors import Failure, Refusal
from ..kernel.authority import OWNER
from ..kernel.record import Record
from ..kernel.slices import Slices, outside
from .installed import Store
from .shelf import SPARE

T = TypeVar("T")

_TRIES = 3
_MERGEABLE_WRITES = 5000
_PAGES_ERASED_A_SLICE = 200
_BETWEEN_SLICES_S = 0.1


class BulkChanges:
    """Prepares such changes, and erases the spare pages that they, or a kill, leave behind."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._being_staged = 0
        self._has_more = False

    def prepare(
        self, store: Store, work: Callable[[Store], T], may_merge: bool = True
    ) -> Slices[tuple[T, Store]]:
        """What `work` returns for a copy of the store, and that copy. `adopt` it with no yield.

        The store may be written to meanwhile. Unless `may_merge`, the work then starts again.
        """
        for _try in range(_TRIES):
            yield from store.load()
            writes, copy = store.shelves.writes, store.copy()
            result = yield from outside(work, copy)
            self._being_staged += 1
            try:
                for draft in copy.shelves.drafts().values():
                    yield from draft.stage()
            finally:
                self._being_staged -= 1
            store.require_current()
            if store.shelves.writes - writes <= (_MERGEABLE_WRITES if may_merge else 0):
                return result, copy
        problem = f"nothing was changed: {store.app.name} was in use all the while; try again"
        raise Refusal(Failure.STALE_DATA, problem)

    def erase_spare(self) -> Slices[None]:
        """The chore does the same, for what an operation has left."""
        while self._erase_some():
            yield None

    def advance(self) -> None:
        self._has_more = self._erase_some()

    def wake_at(self) -> float | None:
        return self._record.clock.now() + _BETWEEN_SLICES_S if self._has_more else None

    def _erase_some(self) -> bool:
        """Returns whether there were any. A draft that is being written is not among them."""
        query = "SELECT blob FROM app_shelves WHERE shelf BETWEEN ? AND ? LIMIT ?"
        last = SPARE if self._being_staged else f"{SPARE}~"
        if pages := [b for (b,) in self._record.rows(query, SPARE, last, _PAGES_ERASED_A_SLICE)]:
            self._record.append(SPARE, "app.stored", OWNER.principal, erases=pages)
        return bool(pages)


def adopt(store: Store, copy: Store, causes: Sequence[int]) -> Mapping[str, Set[str]]:
    """Makes the copy's changes in the store, but for records that both have changed.

    Returns the ids of those, by the name of their records.
    """
    drafts, changed, clashes, spared = copy.shelves.drafts(), {}, {}, {}
    for name in store.app.manifest.records:
        table, unsent = store.shelf_names(name)
        changed[name] = store.shelves[table].changed_since(drafts[table])
        clashes[name] = changed[name] & drafts[table].changes.keys()
        spared[table] = spared[unsent] = clashes[name]
    for name, draft in drafts.items():
        store.shelves[name].adopt(draft, causes, but=spared.get(name, ()))
    for name in store.app.manifest.records:
        store.table(name).follow(copy.table(name), has_own_changes=bool(changed[name]))
    return clashes
