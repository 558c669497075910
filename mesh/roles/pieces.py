"""Putting a long bundle together, from any holders and over any number of meetings."""

from dataclasses import dataclass, field

from ..state.journal import Table
from ..state.node import Node
from ..traffic.port import Source
from ..wire.bundle import REF_BYTES, Bundle, Label, Malformed, digest_of
from ..wire.items import PIECE_BYTES, Missing, Piece, piece_count

_MAX_PARTIALS = 32
_ABANDONED_S = 7 * 86400.0


@dataclass(slots=True)
class _Partial:
    digest: bytes
    size_bytes: int
    touched_at: float
    pieces: dict[int, bytes] = field(default_factory=dict)


class Pieces:
    """Pieces are hints: nothing is promised until the whole bundle matches its digest."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._partials: dict[bytes, _Partial] = {}
        for key, (size_bytes, at, data) in node.journal.load(Table.PIECES):
            partial = self._partials.setdefault(key[:REF_BYTES], _Partial(key[:-1], size_bytes, at))
            # A lost deletion can leave a piece of another label that had this ref.
            if (partial.digest, partial.size_bytes) == (key[:-1], size_bytes):
                partial.pieces[key[-1]] = data
            else:
                node.journal.delete(Table.PIECES, key)

    def whole(self, source: Source, label: Label) -> Bundle | None:
        """The bundle that a label stands for. If it is not all here, ask for the rest."""
        if isinstance(label, Bundle):
            return label
        partial, count = self._partial(label), piece_count(label.size_bytes)
        if len(partial.pieces) == count:
            data = b"".join(partial.pieces[index] for index in range(count))
            self._discard(partial)
            if digest_of(data) == label.digest:
                if (bundle := Bundle.parse(data)).label != label:
                    raise Malformed("label does not match its bundle")
                return bundle
            self._node.journal.count("pieces_corrupt")
            partial = self._partial(label)
        missing = tuple(index for index in range(count) if index not in partial.pieces)
        source.say(Missing(self._node.address, label.ref, missing))
        return None

    def hear_piece(self, piece: Piece) -> None:
        partial = self._partials.get(piece.ref)
        if partial is None or piece.index in partial.pieces:
            return
        due_bytes = min(PIECE_BYTES, partial.size_bytes - piece.index * PIECE_BYTES)
        if not piece.data or len(piece.data) != due_bytes:
            raise Malformed("piece size")
        partial.pieces[piece.index] = piece.data
        partial.touched_at = self._node.now
        key = partial.digest + bytes([piece.index])
        self._node.journal.put(Table.PIECES, key, partial.size_bytes, self._node.now, piece.data)

    def _partial(self, label: Label) -> _Partial:
        partial = self._partials.get(label.ref)
        if partial and (partial.digest, partial.size_bytes) == (label.digest, label.size_bytes):
            return partial
        if partial or len(self._partials) >= _MAX_PARTIALS:
            self._discard(partial or min(self._partials.values(), key=self._worth))
        partial = self._partials[label.ref] = _Partial(
            label.digest, label.size_bytes, self._node.now
        )
        return partial

    def _worth(self, partial: _Partial) -> int:
        """Labels cost nothing to send, so a flood of them must not displace real progress."""
        return -1 if self._node.now - partial.touched_at > _ABANDONED_S else len(partial.pieces)

    def _discard(self, partial: _Partial) -> None:
        del self._partials[partial.digest[:REF_BYTES]]
        for index in partial.pieces:
            self._node.journal.delete(Table.PIECES, partial.digest + bytes([index]))
