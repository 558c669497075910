"""What a trial is. `trials.py` has them all."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.daemon.helpers import World
from waypost.providers.contract.errors import Refusal


@dataclass(frozen=True)
class Trial:
    make: Callable
    """Given a size and a `Bench`, it makes an input, and returns the work of taking it in."""
    limit: int
    far: int
    cause: str
    """A pattern for the refusal."""
    is_heavy: bool
    """Too slow for the suite."""

    @property
    def name(self):
        return self.make.__name__.replace("_", " ")

    def prepare(self, size, folder):
        """The work, which returns its refusal, or None."""
        work = self.make(size, Bench(folder))

        def outcome():
            try:
                work()
            except Refusal as refusal:
                return str(refusal)
            return None

        return outcome


@dataclass
class Bench:
    folder: Path

    def node(self):
        """Ana, whose contact is Ben."""
        return World(self.folder).team("Ana", "Ben")[0]

    def file(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.folder / name


TRIALS: list[Trial] = []


def trial(limit, cause, far=None, heavy=False):
    def register(make):
        TRIALS.append(Trial(make, limit, far or max(16 * limit, 100_000), cause, heavy))

    return register
