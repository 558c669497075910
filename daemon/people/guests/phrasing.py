"""Reading commands and names as people type them on phones."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...kernel.words.names import fold_name
from .commands import Command, Commands

_UNSEEN = "\u200b\u200e\u200f\ufeff"
"""Keyboards and pasting can put these before a text."""
_MARKS = re.compile(r"[\s/!?:;,¡¿。–—-]+")
_FIRST_WORD = re.compile(
    r"\s*[/.!¡¿]*(\w+(?:\.\w\b)*)[.!?:;,]*(?:\s+|(?<=[.!?:;,])|$|(?=[^\w'’-]))(.*)", re.S
)
_SOS_SIGN = re.compile(r"^\s*(?:🆘\ufe0f?)+")
"""Phones offer it in place of the word."""
_MAX_COMMAND_WORDS = _MAX_NAME_WORDS = 5
_AROUND_NAMES = "\"'“”„‘’«»<>[]().;!"


class Split(NamedTuple):
    name: str
    text: str
    is_marked: bool
    """Whether a colon or comma follows the name."""


def bare(text: str) -> str:
    """Its words alone, so that `S.O.S. - Cancel!` is `sos cancel`."""
    return _MARKS.sub(" ", fold_name(text.lstrip(_UNSEEN)).replace(".", "")).strip()


def find_command(text: str, commands: Commands) -> tuple[Command | None, str]:
    """The command that a text begins with, and what follows its word."""
    by_word = {bare(word): each for word, each in commands.by_word().items()}
    typed = _SOS_SIGN.sub("sos ", text.lstrip(_UNSEEN))
    if command := by_word.get(bare(typed)):
        return command, ""
    for word in reversed(list(re.finditer(r"\S+", typed))[1:_MAX_COMMAND_WORDS]):
        if (command := by_word.get(bare(typed[: word.end()]))) and command.arguments:
            return command, typed[word.end() :].strip()
    words = _FIRST_WORD.fullmatch(typed)
    if words and (command := by_word.get(bare(words[1]))):
        rest = words[2].strip()
        if command.arguments or not rest:
            return command, rest
    return None, ""


def addressings(text: str) -> list[list[Split]]:
    """Each way to split NAME from TEXT; then, if it begins with `to`, each way without that."""
    words = list(re.finditer(r"[^\s:,]+([:,]?)", text))[: _MAX_NAME_WORDS + 1]
    if not words:
        return []
    starts = (0, 1) if fold_name(words[0][0]) == "to" else (0,)
    return [list(_splits(text, words[start:])) for start in starts]


def _splits(text: str, words: list[re.Match[str]]) -> Iterator[Split]:
    """Names have spaces, so try each length. A colon or comma ends one."""
    for word in words[:_MAX_NAME_WORDS]:
        name = text[words[0].start() : word.start(1)].removeprefix("@")
        rest = re.sub(r"^[\s:,]+", "", text[word.end() :]).rstrip()
        for spelling in dict.fromkeys([name, name.strip(_AROUND_NAMES)]):
            yield Split(spelling, rest, bool(word[1]))
        if word[1]:
            return
