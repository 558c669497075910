"""A range coder over the states of a table, in integers only."""

from bisect import bisect_right

from .table import Table

_WINDOW_BYTES = 6
_WINDOW = 1 << 8 * _WINDOW_BYTES
_MIN_WIDTH = _WINDOW >> 8

NO_STATE = 0xFFFF
"""The fallback of a state whose escape means that the symbol is not in the table at all."""


class Encoder:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._out = bytearray()
        self._low = 0
        self._width = _WINDOW

    def put(self, state: int, symbol: int) -> int:
        """Code `symbol`, escaping as far as needed. Return the state that had it, or NO_STATE."""
        table = self._table
        symbols, weights = table.symbols, table.weights
        while state != NO_STATE:
            first, end = table.first_entry[state], table.first_entry[state + 1]
            entry = symbols.find(chr(symbol), first + 1, end)
            if entry < 0:
                entry = first
            base, start = weights[first], weights[entry]
            self._narrow(start - base, weights[entry + 1] - start, weights[end] - base)
            if entry != first:
                break
            state = table.fallback[state]
        return state

    def put_bits(self, value: int, bits: int) -> None:
        self._narrow(value, 1, 1 << bits)

    def finish(self) -> bytes:
        """End with the fewest bytes that land in the interval when zeros follow them."""
        if -self._low % _WINDOW < self._width:
            self._low += -self._low % _WINDOW
            self._carry()
        else:
            self._low += -self._low % _MIN_WIDTH
            self._shift()
        return bytes(self._out)

    def _narrow(self, start: int, size: int, total: int) -> None:
        unit = self._width // total
        self._low += unit * start
        self._width = unit * size
        while self._width < _MIN_WIDTH:
            self._shift()

    def _shift(self) -> None:
        if self._low >= _WINDOW:
            self._carry()
        byte, rest = divmod(self._low, _MIN_WIDTH)
        self._out.append(byte)
        self._low = rest << 8
        self._width <<= 8

    def _carry(self) -> None:
        carry, self._low = divmod(self._low, _WINDOW)
        at = len(self._out)
        while carry:
            at -= 1
            carry, self._out[at] = divmod(self._out[at] + carry, 256)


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
