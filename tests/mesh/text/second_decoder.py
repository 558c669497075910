"""Codec 1 as docs/text-codecs.md specifies it, sharing no code with the product."""

import zlib
from itertools import accumulate

import cbor2

SMALL = [(0x61, 0x7A), (0xE0, 0xF6), (0xF8, 0xFE), (0x3B1, 0x3C1), (0x3C3, 0x3C9), (0x430, 0x44F)]


def capital(letter):
    return chr(ord(letter) - 32) if any(a <= ord(letter) <= z for a, z in SMALL) else letter


class SecondDecoder:
    def __init__(self, file):
        self.table = cbor2.loads(zlib.decompress(file))
        self.tokens = self.table["tokens"].split("\0")
        self.starts = [0, *accumulate(self.table["sizes"])]

    def choose(self, weights):
        unit = self.width // sum(weights)
        for entry, weight in enumerate(weights):
            if self.offset < unit * weight:
                self.narrow(unit * weight)
                return entry
            self.offset -= unit * weight
        raise ValueError

    def narrow(self, width):
        self.width = width
        while self.width < 2**40:
            self.width *= 256
            self.offset = self.offset * 256 + self.data.pop(0)

    def symbol(self, state):
        while state != 65535:
            first, end = self.starts[state : state + 2]
            codes = self.table["weights"][first:end]
            entry = self.choose([c and (3 - c % 2) * 2 ** ((c - 1) // 2) for c in codes])
            if entry:
                return ord(self.table["symbols"][first + entry]), state
            state = self.table["fallbacks"][state]
        return None, None

    def spell(self, contexts):
        word = " "
        while True:
            context = next(c for c in (word[-3:], word[-2:], word[-1:], "") if c in contexts)
            letter, _ = self.symbol(contexts[context])
            if letter == 32:
                return word[1:]
            if letter is None:
                span = 2 ** (7, 12, 21)[self.symbol(self.table["literal"])[0]]
                low, self.offset = divmod(self.offset, self.width // span)
                self.narrow(self.width // span)
                letter = self.literal = self.literal - self.literal % span + low
            word += chr(letter)

    def decode(self, data):
        table, padded = self.table, data + bytes(6)
        self.offset, self.data, self.width = int.from_bytes(padded[:6]), list(padded[6:]), 2**48
        self.literal = 0x1F600
        text, state, kind, case = "", table["after"][0], 0, 0
        while True:
            token, found = self.symbol(state)
            if token == 0:
                return text
            shape, _ = self.symbol(table["shapes"] + 3 * (13 * kind + table["kinds"][token]) + case)
            kind, case = table["kinds"][token], shape // 2
            word = self.tokens[token] or self.spell(table["spellings"][token])
            raised = (0, 1, len(word))[case]
            text += " " * (shape % 2) + "".join(map(capital, word[:raised])) + word[raised:]
            state = found if found in range(*table["languages"]) else table["after"][token]
