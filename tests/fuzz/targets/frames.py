"""What arrives by radio, at three depths: frames, a contact's letters, and the bodies in those."""

import zlib
from contextlib import suppress
from dataclasses import replace
from itertools import count

import cbor2

from tests.fuzz.engines import frames_of_the_day, scene
from tests.fuzz.hubs import hub
from tests.fuzz.trees import reshaped_cbor
from waypost.daemon.apps.wire import HEAD_BYTES, Payload, inflated
from waypost.daemon.people.guests.radios import ID_BYTES
from waypost.mesh import MAX_BODY_BYTES, Content, Heard, Policy, text
from waypost.mesh.wire import items
from waypost.mesh.wire.bundle import Header, Malformed
from waypost.mesh.wire.frames import decode, encode
from waypost.mesh.wire.letter import Letter
from waypost.mesh.wire.sealing import Pair

FRAMES, LETTER, BODY, EDITS = b"f", b"l", b"b", b"e"
_BETWEEN = b"||"
_SEQUENCE = count(1000)


def seeds():
    heard = [bytes([radio]) + frame for radio, frame in frames_of_the_day()[0]]
    yield from (FRAMES + _BETWEEN.join(heard[n : n + 6]) for n in range(0, len(heard), 4))
    for words in "the north gate is open, 14:30", "Zoë 👩‍🚒 ЖЖ":
        codec, packed = text.pack(words)
        yield LETTER + b"\0" + _letter(Content.TEXT, packed, 9, codec, "crew")
    card = scene().stations[1].identity.card("Ben")
    yield LETTER + b"\x08" + _letter(Content.CARD, bytes(card), 9)
    for fact in hub().letters:
        if fact.content == Content.RECORD and fact.data[0] == Payload.EDITS:
            yield EDITS + b"\0" + inflated(fact.data[HEAD_BYTES:])
        else:
            yield BODY + bytes([fact.content]) + (fact.data or fact.text.encode())
    for content, body in _RARER_BODIES:
        yield BODY + bytes([content]) + cbor2.dumps(body)


_RARER_BODIES = [
    (Content.CALL, [1, 0, b"abcd", 6, {12: b"\0abc", 13: b"\0abc"}]),
    (Content.CALL, [1, 1, b"abcd", 0, 14, b"\0done"]),
    (Content.CALL, [1, 2, b"abcd", bytes(8)]),
    (Content.CALL, [1, 3, b"abcd", bytes(8)]),
    (Content.GUEST, [1]),
    (Content.GUEST, [3, "letter", bytes(ID_BYTES), 0]),
    *((Content.ROSTER, [kind, b"team", 9]) for kind in range(5)),
]


def reshape(data, random):
    return data[:2] + reshaped_cbor(data[2:], random)


def check(data):
    layer, detail, rest = data[:1], max(data[1:2] or b"\0"), data[2:MAX_BODY_BYTES]
    if layer == BODY:
        _hear_body(detail % len(Content), rest)
    elif layer == EDITS:
        edits = (f.data for f in hub().letters if f.content == Content.RECORD and f.data[0])
        head = next(edits)[:HEAD_BYTES]
        _hear_body(Content.RECORD, head + zlib.compress(rest[:9999], wbits=-zlib.MAX_WBITS))
    elif layer == LETTER:
        _hear_letter(detail, rest)
    else:
        _hear_frames(data[1:].split(_BETWEEN)[:20])


def _hear_frames(frames):
    air = scene()
    ana, *others = air.stations
    for each in filter(None, frames):
        radio, frame = each[0], each[1:]
        with suppress(Malformed):
            for item in decode(frame):
                assert [*decode(encode(item))] == [item]
                if isinstance(item, items.Offer) and radio % 2:
                    ana.hear(encode(_vouched_for(item, others, ana)), radio)
        ana.hear(frame, radio)
        air.run(5)
    ana.restart()


def _vouched_for(offer, stations, ana):
    giver = min(stations, key=lambda each: each.identity.address != offer.giver)
    mac = Pair.between(giver.identity, ana.key).outward.mac(offer.statement)
    return replace(offer, mac=mac)


def _hear_letter(flags, plaintext):
    with suppress(Malformed):
        letter = Letter.parse(plaintext)
        if len((letter.group or "").encode()) < 256:
            assert Letter.parse(bytes(letter)) == letter
        _check_text(letter)
    ana, ben, *_ = scene().stations
    header = Header.parse(bytes(_header(ana.identity, ben.identity))[:4] + bytes([flags]))
    bundle = Pair.between(ben.identity, ana.key).outward.seal(header, plaintext or b"\0")
    ana.hear(encode(items.Deliver(bundle)), ben.radio)
    ana.restart()


def _check_text(letter):
    try:
        words = text.unpack(letter.codec, letter.body, MAX_BODY_BYTES)
    except ValueError:
        return
    assert text.unpack(*text.pack(words), MAX_BODY_BYTES) == words


def _hear_body(content, body):
    ben = hub().ben
    with hub().trial() as ana:
        keys = Pair.between(ben.identity, ana.identity.key).outward
        letter = _letter(content, body, next(_SEQUENCE))
        bundle = keys.seal(_header(ana.identity, ben.identity), letter)
        ana.hear(Heard(ben.number, 0, encode(items.Deliver(bundle))))


def _header(to, origin):
    return Header(to.address, origin.address, Policy.TRUSTED_RELAY)


def _letter(content, body, sequence, codec=text.RAW, group=None):
    fields = {"content": content, "codec": codec, "sequence": sequence, "group": group}
    return bytes(Letter(**fields, minute=1, salt=b"abc", body=body))
