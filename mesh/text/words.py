"""Codec 1: each token is predicted from the one before it, and an unknown one is spelled out.

Whole words take a fifth of the steps that letters would, which is what makes it fast in Python.
"""

from bisect import bisect_right
from collections.abc import Mapping

from .coder import NO_STATE, Decoder, Encoder
from .table import Table
from .tokens import CASES, LOWER, Kind, fold, split, unfold

END_OF_TEXT = 0
END_OF_WORD = ord(" ")
SPELLING_ORDER = 3

LITERAL_BITS = (7, 12, 21)
"""A letter that no state lists gives only the low bits in which it differs from the last such."""
_FIRST_LITERAL = 0x1F600  # emoji are the likeliest

_KINDS, _CASES = len(Kind), len(CASES)


class _Context:
    """What both ends know from the text so far, and which state that selects."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._kind: int = Kind.BLANK
        self._case = LOWER
        self.token_state = table.state_after[END_OF_TEXT]
        self.literal = _FIRST_LITERAL

    def shape_state(self, token: int) -> int:
        kinds = self._kind * _KINDS + self._table.kinds[token]
        return self._table.first_shape + kinds * _CASES + self._case

    def advance(self, token: int, found_in: int, case: int) -> None:
        table = self._table
        # Many words belong to several languages, so stay in one for as long as it has them.
        self.token_state = found_in if found_in in table.languages else table.state_after[token]
        self._kind = table.kinds[token]
        self._case = case


def _letter_state(spelling: Mapping[str, int], history: str) -> int:
    while history not in spelling:
        history = history[1:]
    return spelling[history]


def encode(table: Table, text: str) -> bytes:
    coder, context = Encoder(table), _Context(table)
    for space, piece in split(text):
        word, case = (piece, LOWER) if piece in table.token_ids else fold(piece)
        token = table.token_ids.get(word) or _spelling_token(table, word)
        found_in = coder.put(context.token_state, token)
        coder.put(context.shape_state(token), 2 * case + len(space))
        if token in table.spellings:
            _put_letters(coder, table, context, table.spellings[token], word)
        context.advance(token, found_in, case)
    coder.put(context.token_state, END_OF_TEXT)
    return coder.finish()


def decode(table: Table, data: bytes, max_chars: int) -> str:
    """Every step adds a character or fails, so `max_chars` bounds the work on any data."""
    coder, context = Decoder(table, data), _Context(table)
    pieces: list[str] = []
    while max_chars >= 0:
        token, found_in = coder.take(context.token_state)
        if token == END_OF_TEXT:
            return "".join(pieces)
        case, space = divmod(coder.take(context.shape_state(token))[0], 2)
        word = table.tokens[token] or _take_letters(
            coder, table, context, table.spellings[token], max_chars
        )
        pieces.append(" " * space + unfold(word, case))
        max_chars -= space + len(word)
        context.advance(token, found_in, case)
    raise ValueError("packed text is longer than allowed")


def _spelling_token(table: Table, word: str) -> int:
    return table.script_tokens[bisect_right(table.script_starts, ord(word[0])) - 1]


def _put_letters(
    coder: Encoder, table: Table, context: _Context, spelling: Mapping[str, int], word: str
) -> None:
    history = " "
    for letter in word:
        point = ord(letter)
        if coder.put(_letter_state(spelling, history), point) == NO_STATE:
            differing = (point ^ context.literal).bit_length()
            choice, bits = next(c for c in enumerate(LITERAL_BITS) if c[1] >= differing)
            coder.put(table.literal_state, choice)
            coder.put_bits(point % (1 << bits), bits)
            context.literal = point
        history = (history + letter)[-SPELLING_ORDER:]
    coder.put(_letter_state(spelling, history), END_OF_WORD)


def _take_letters(
    coder: Decoder, table: Table, context: _Context, spelling: Mapping[str, int], max_chars: int
) -> str:
    letters: list[str] = []
    history = " "
    while len(letters) <= max_chars:
        symbol, found_in = coder.take(_letter_state(spelling, history))
        if symbol == END_OF_WORD:
            if not letters:
                raise ValueError("packed text is damaged")
            return "".join(letters)
        if found_in == NO_STATE:
            bits = LITERAL_BITS[coder.take(table.literal_state)[0]]
            context.literal = context.literal >> bits << bits | coder.take_bits(bits)
            symbol = context.literal
        letters.append(chr(symbol))
        history = (history + letters[-1])[-SPELLING_ORDER:]
    raise ValueError("packed text is longer than allowed")
