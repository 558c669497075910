"""The frozen statistics behind codec 1. docs/text-codecs.md specifies the file.

A *state* lists the symbols that are likely in one context, each with a weight. Its first entry is
the escape, which leads to a more general state. All states lie end to end in flat arrays, so
that the table loads in one pass and costs no object for each entry.
"""

import zlib
from array import array
from functools import cache
from itertools import accumulate, count
from pathlib import Path

import cbor2

FILE = Path(__file__).with_name("words-1.table")

WEIGHTS = [0, *((2 + code % 2) << code // 2 for code in range(48))]
"""What each weight byte stands for: 0, 2, 3, 4, 6, 8, 12 and so on."""


class Table:
    def __init__(self, file: bytes) -> None:
        fields = cbor2.loads(zlib.decompress(file))
        # Large fields are popped, so that what is built next can reuse their memory.
        self.state_after = array("H", fields.pop("after"))
        self.first_entry = array("I", accumulate(fields.pop("sizes"), initial=0))
        self.fallback = array("H", fields.pop("fallbacks"))
        # A string holds each symbol in two bytes, and is searched without making an object.
        self.symbols: str = fields["symbols"]
        # A running total over the whole table, so a state's own starts from its first entry's.
        weights = map(WEIGHTS.__getitem__, fields.pop("weights"))
        self.weights = array("I", accumulate(weights, initial=0))

        self.tokens: list[str] = fields.pop("tokens").split("\0")
        self.token_ids = dict(zip(self.tokens, count(), strict=False))
        self.kinds: bytes = fields["kinds"]
        self.languages = range(*fields["languages"])
        self.first_shape: int = fields["shapes"]
        self.literal_state: int = fields["literal"]

        self.script_starts: list[int] = fields["script_starts"]
        self.script_tokens: list[int] = fields["script_tokens"]
        self.spellings: dict[int, dict[str, int]] = fields["spellings"]


@cache
def frozen_table() -> Table:
    """Loaded at first use: a node that only relays never opens a message."""
    return Table(FILE.read_bytes())
