"""TOML that a person wrote, read in bounded time, with faults that they can find."""

import re
import tomllib
import unicodedata
from typing import Any

MAX_TOML_CHARS = 1 << 20
MAX_KEY_PARTS = 32
"""tomllib's memory grows with the square of a key's parts."""

_PART = r"""(?:[\w-]++|"(?>(?:[^"\\\n]|\\.)*)"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+{_PART}[ \t]*+){{{MAX_KEY_PARTS}}}")


class InvalidToml(ValueError):
    """The text names the cause and the mend."""

    def __init__(self, cause: str, line: int) -> None:
        super().__init__(cause)
        self.line = line


def parse_toml(text: str) -> dict[str, Any]:
    if len(text) > MAX_TOML_CHARS:
        raise InvalidToml(f"it has over {MAX_TOML_CHARS:,} characters; shorten it", 1)
    if deep := _DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise InvalidToml(f"a key may have {MAX_KEY_PARTS} parts; remove the others", line)
    try:
        return tomllib.loads(text + "\n")
    except RecursionError:
        raise InvalidToml("its brackets are nested too deeply; remove some", 1) from None
    except ValueError as error:
        raise _explained(text.split("\n"), str(error)) from None


def _explained(lines: list[str], message: str) -> InvalidToml:
    line, found = len(lines), ""
    if place := re.search(r"at line (\d+), column (\d+)", message):
        line = min(int(place[1]), line)
        found = lines[line - 1][int(place[2]) - 1 :][:1]
    mend = 'write lines such as key = "text" or key = 0.5'
    if not found.isascii():  # From a web page or a word processor, and hard to see.
        mend = f"retype or quote the {unicodedata.name(found, 'character').lower()} there"
    return InvalidToml(f"not valid TOML ({message.partition(' (at ')[0]}); {mend}", line)
