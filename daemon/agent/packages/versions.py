"""Semantic versions, and npm's ranges of them."""

from collections.abc import Iterable
from functools import cmp_to_key
from types import ModuleType

_MAX_CHARS = 128
_LATEST = "latest"


def _semver() -> ModuleType:
    import nodesemver  # It compiles some forty patterns, which only packages need.

    module: ModuleType = nodesemver
    return module


def check_version(text: str) -> str:
    is_bare = len(text) <= _MAX_CHARS and text[:1].isdigit() and text == text.strip()
    if not (is_bare and text.isascii() and _semver().valid(text, False)):
        raise ValueError(f"{text[:40]!r} should be three numbers, such as 1.0.0")
    return text


def check_range(text: str) -> str:
    if text == _LATEST:
        return "*"
    if len(text) > _MAX_CHARS or _semver().valid_range(text, False) is None:
        raise ValueError(f"{text[:40]!r} should be a range, such as ^1.0.0")
    return text


def compare(one: str, other: str) -> int:
    return int(_semver().compare(one, other, False))


def ascending(versions: Iterable[str]) -> list[str]:
    return sorted(versions, key=cmp_to_key(compare))


def matching(versions: Iterable[str], wanted: str) -> list[str]:
    return ascending(each for each in versions if _semver().satisfies(each, wanted, False))
