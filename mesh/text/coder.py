"""A range coder over the states of a table, in integers only."""

from bisect import bisect_right

from .table import Table

_WINDOW_BYTES = 6
_WINDOW = 1 << 8 * _WINDOW_BYTES
_MIN_WIDTH = _WINDOW >> 8

NO_STATE = 0xFFFF
"""The fallback of a state whose escape means that the symbol is not in the table at all."""


class Encoder:
    """Collects the share that each symbol has of its state, and codes them all at the end."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._shares: list[tuple[int, int, int]] = []
        """Each is a start and a size, out of a total."""

    def put(self, state: int, symbol: int) -> int:
        """Code `symbol`, escaping as far as needed. Return the state that had it, or NO_STATE."""
        table = self._table
        weights = table.weights
        while state != NO_STATE:
            first, end = table.first_entry[state], table.first_entry[state + 1]
            entry = table.symbols.find(chr(symbol), first + 1, end)
            if entry < 0:
                entry = first
            base, start = weights[first], weights[entry]
            self._shares.append((start - base, weights[entry + 1] - start, weights[end] - base))
            if entry != first:
                break
            state = table.fallback[state]
        return state

    def put_bits(self, value: int, bits: int) -> None:
        self._shares.append((value, 1, 1 << bits))

    def finish(self) -> bytes:
        """End with the fewest bytes that land in the interval when zeros follow them."""
        digits, low, width = [], 0, _WINDOW
        for start, size, total in self._shares:
            unit = width // total
            low += unit * start
            width = unit * size
            while width < _MIN_WIDTH:
                digits.append(low // _MIN_WIDTH)
                low = low % _MIN_WIDTH << 8
                width <<= 8
        if -low % _WINDOW < width:
            return _carried(digits, carry=-(-low // _WINDOW))
        return _carried([*digits, -(-low // _MIN_WIDTH)], carry=0)


def _carried(digits: list[int], carry: int) -> bytes:
    """Digits in base 256 as bytes. One that is too large carries into the digit before it."""
    out = bytearray()
    for digit in reversed(digits):
        carry += digit
        out.append(carry & 0xFF)
        carry >>= 8
    return bytes(out[::-1])


class Decoder:
    """Raises ValueError where no encoder could have written the data."""

    def __init__(self, table: Table, data: bytes) -> None:
        self._table = table
        padded = data + bytes(_WINDOW_BYTES)
        self._offset = int.from_bytes(padded[:_WINDOW_BYTES])
        self._rest = iter(padded[_WINDOW_BYTES:])
        self._width = _WINDOW

    def take(self, state: int) -> tuple[int, int]:
        """Return a symbol and the state that had it, or 0 and NO_STATE."""
        table = self._table
        weights = table.weights
        while state != NO_STATE:
            first, end = table.first_entry[state], table.first_entry[state + 1]
            base = weights[first]
            unit = self._width // (weights[end] - base)
            entry = bisect_right(weights, base + self._offset // unit, first, end + 1) - 1
            if entry == end:
                raise ValueError("packed text is damaged")
            start = weights[entry]
            self._narrow(unit * (start - base), unit * (weights[entry + 1] - start))
            if entry != first:
                return ord(table.symbols[entry]), state
            state = table.fallback[state]
        return 0, NO_STATE

    def take_bits(self, bits: int) -> int:
        unit = self._width >> bits
        value = self._offset // unit
        if value >> bits:
            raise ValueError("packed text is damaged")
        self._narrow(unit * value, unit)
        return value

    def _narrow(self, skipped: int, width: int) -> None:
        offset = self._offset - skipped
        while width < _MIN_WIDTH:
            byte = next(self._rest, None)
            if byte is None:
                raise ValueError("packed text is cut short")
            offset = offset << 8 | byte
            width <<= 8
        self._offset, self._width = offset, width
