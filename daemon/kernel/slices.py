"""Long work, written as a generator so that it can be spread over many turns.

A bare `yield` marks a place where the turn may end. All that the work has written by then may be
committed, and other work may run before it goes on. Or it may never go on, after a kill or a failed
turn. So at each `yield` the record must be right as it stands, with no cursor left open on it.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice
from typing import ParamSpec, TypeVar

from ...providers.contract.errors import Refusal

P = ParamSpec("P")
T = TypeVar("T")

Slices = Generator[Callable[[], None] | None, None, T]
"""Work that ends with a `T`. A function that it yields is to be run before it goes on."""


def outside(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Slices[T]:
    """With `yield from`, calls a function in another thread while turns go on.

    The function must not touch the core. It can read the record through `Record.frozen`.
    """
    results: list[T] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(work(*args, **kwargs))
        except OSError as error:  # It must fail this call alone, and not a turn that others share.
            errors.append(Refusal("storage_failed", f"a file could not be used: {error}"))
        except Exception as error:  # noqa: BLE001  It is raised below, in a turn.
            errors.append(error)

    yield run
    if errors:
        raise errors.pop()
    return results.pop()


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """For a loop that yields after each."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def finish(slices: Slices[T]) -> T:
    """Does all of it here and now, for when nothing else can be waiting."""
    while True:
        try:
            if run := next(slices):
                run()
        except StopIteration as end:
            result: T = end.value
            return result
