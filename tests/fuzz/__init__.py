"""Coverage-guided fuzzing of our own parsers: `python -m tests.fuzz TARGET --seconds N`.

A target is a module in `targets/` with `seeds()`, which makes sound inputs, and `check(data)`,
which catches only its parser's documented refusal and asserts the round trips that exist.
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType

TARGETS = sorted(path.stem for path in (Path(__file__).parent / "targets").glob("[a-z]*.py"))
FINDINGS = Path(__file__).parent / "findings"
"""Each input that ever failed, in a folder named for its target. The suite replays them."""


def target(name: str) -> ModuleType:
    return import_module(f"{__name__}.targets.{name}")
