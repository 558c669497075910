from dataclasses import replace

import pytest

from tests.mesh.helpers import HOUR, MINUTE, Air
from waypost.mesh import MAX_BODY_BYTES, Content, facts
from waypost.mesh.wire.frames import encode
from waypost.mesh.wire.items import Forward, Piece


@pytest.fixture
def air():
    return Air()


def pieces(station):
    return [item for sent in station.sent() for item in sent.items if isinstance(item, Piece)]


def test_reversed_pieces_cross_two_hubs_and_only_the_gap_is_resent(air):
    a, h1, h2, b = air.team(["A", "H1", "H2", "B"])
    air.meet(b, h2)
    data = b"a|b\n" * 150
    a.send(b, content=Content.RECORD, data=data)
    withheld = []

    def reverse_and_lose_one(sent):
        if not sent.has(Piece) or len(withheld) == 4:
            return False
        withheld.append(sent.transmission.packet.frame)
        if len(withheld) == 4:
            for frame in (withheld[3], withheld[2], withheld[0]):
                h1.hear(frame, a.radio)
        return True

    air.drop = reverse_and_lose_one
    for holder, other in [(a, h1), (h1, h2), (h2, b)]:
        air.meet(other, holder, 2 * MINUTE)
    assert [fact.data for fact in b.told(facts.Received)] == [data]
    assert [piece.index for piece in pieces(a)] == [0, 1, 2, 3, 1]


def test_the_longest_bundle_resumes_after_a_parting_and_restarts(air):
    a, b = air.team("AB")
    data = air.random.randbytes(MAX_BODY_BYTES)
    message = a.send(b, content=Content.RECORD, data=data)
    air.meet(b, a, 2 * MINUTE)
    air.run(2 * HOUR)
    a.restart()
    b.restart()
    air.meet(b, a, 4 * MINUTE)
    assert ([fact.data for fact in b.told(facts.Received)], a.delivered) == ([data], [message])
    assert 78 <= len(pieces(a)) <= 78 + 16


def test_a_forged_piece_costs_only_time(air):
    a, b = air.team("AB")
    air.join(a, b)

    def forge_the_first(sent):
        if sent.has(Piece) and len(pieces(a)) == 1:
            b.hear(encode(Piece(sent.items[-1].ref, 0, bytes(213))))

    air.drop = forge_the_first
    a.send(b, content=Content.RECORD, data=b"x" * 500)
    air.run(2 * MINUTE)
    assert [fact.data for fact in b.told(facts.Received)] == [b"x" * 500]
    assert b.engine.counters["pieces_corrupt"] == 1


@pytest.mark.parametrize("size", [10, 177, 178, 600, 5000])
def test_a_quote_is_what_the_send_then_costs(air, size):
    a, b = air.team("AB")
    air.join(a, b)
    body = {"content": Content.RECORD, "data": bytes(size)}
    quote = a.engine.quote(a.message(b, **body))
    a.send(b, **body)
    air.run(10 * MINUTE)
    assert quote.size_bytes == a.told(facts.Sealed)[0].size_bytes
    assert quote.frames == len(a.sent())
    assert quote.airtime_s == pytest.approx(sum(s.transmission.airtime_s for s in a.sent()))


def test_pieces_left_by_another_label_are_not_mixed_in_after_a_restart(air):
    a, b = air.team("AB")
    a.send(b, content=Content.RECORD, data=b"x" * 300)
    label = a.sent()[0].items[0].bundle
    b.hear(encode(Forward(replace(label, size_bytes=2000))))
    b.hear(encode(Piece(label.ref, 5, bytes(213))))
    stale = dict(b.hints)
    b.hear(encode(Forward(label)))
    b.hear(encode(Piece(label.ref, 0, bytes(213))))
    b.hints |= stale
    b.restart()
    air.meet(b, a, 2 * MINUTE)
    assert [fact.data for fact in b.told(facts.Received)] == [b"x" * 300]
