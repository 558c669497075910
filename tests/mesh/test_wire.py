import re
from dataclasses import replace
from pathlib import Path

import pytest

from waypost.mesh import Distress, DistressKind, Identity, Policy, Position, comparison_code
from waypost.mesh.wire import items
from waypost.mesh.wire.bundle import Header, Malformed, cancel_secret
from waypost.mesh.wire.frames import decode, encode, must_be_last
from waypost.mesh.wire.letter import Letter
from waypost.mesh.wire.sealing import Pair

ROOT = Path(__file__).parents[2]
ANA, BEN, RELAY = (Identity(bytes([seed]) * 32) for seed in (1, 2, 3))
KEYS = Pair.between(ANA, BEN.key).outward
LETTER = Letter(
    content=0, codec=0, sequence=1, minute=10**6, salt=b"\xaa\xbb\xcc", group=None, body=b"at camp"
)
BUNDLE = KEYS.seal(Header(BEN.address, ANA.address, Policy.TRUSTED_RELAY), bytes(LETTER))
PROOF = Pair.between(BEN, ANA.key).inward.open(BUNDLE).proof


def examples():
    custody = Pair.between(ANA, RELAY.key)
    offer = items.Offer(RELAY.address, ANA.address, 168, 8, 3, b"", BUNDLE)
    verdict = items.Verdict(ANA.address, RELAY.address, BUNDLE.ref, 168, True, 12, b"")
    want = items.Want.of(BEN.address, BUNDLE.tag, 0, False, True)
    return {
        "Deliver": items.Deliver(BUNDLE),
        "Forward, labelled": items.Forward(BUNDLE.label),
        "Offer": replace(offer, mac=custody.outward.mac(offer.statement)),
        "Verdict": replace(verdict, mac=custody.inward.mac(verdict.statement(BUNDLE.digest, 8))),
        "Parcel": items.Parcel(168, BUNDLE),
        "Receipt": items.Receipt(PROOF),
        "Ended, cancelled": items.Ended(True, cancel_secret(PROOF)),
        "Notice to Ana": items.Notice(ANA.address, False, PROOF),
        "Thanks from Ana": items.Thanks(ANA.address, BUNDLE.tag),
        "Seek": items.Seek(ANA.address, False, (want,)),
        "Bid": items.Bid(ANA.address, RELAY.address, (items.Score(BUNDLE.tag, 12),)),
        "Key to the relay": items.Key(RELAY.address, True, bytes.fromhex(ANA.key)),
        "Unopened": items.Unopened(BUNDLE.tag),
        "Piece 0": items.Piece(BUNDLE.ref, 0, BUNDLE.data),
        "Missing 0 and 9": items.Missing(BEN.address, BUNDLE.ref, (0, 9)),
    }


def vectors():
    distress = Distress(
        kind=DistressKind.CALL,
        incident=7,
        position=Position(45, -90, 120, None),
        battery_percent=80,
    )
    values = {
        "Ana's card": str(ANA.card("Ana", 0x12345678)),
        "Ben's key": BEN.key,
        "comparison code": comparison_code(ANA.key, BEN.key),
        "seal key": KEYS.seal_key.hex(),
        "proof key": KEYS.proof_key.hex(),
        "letter": bytes(LETTER).hex(),
        "digest": BUNDLE.digest.hex(),
        "call 7 at 45 N 90 W, 2 minutes old, 80%": bytes(distress).hex(),
    }
    return values | {name: encode(item).hex() for name, item in examples().items()}


def test_the_manual_s_vectors_are_what_we_send():
    block = re.search(r"```vectors\n(.*?)```", (ROOT / "docs/wire.md").read_text("utf-8"), re.S)[1]
    assert dict(line.split(" = ") for line in block.splitlines()) == vectors()


@pytest.mark.parametrize("item", examples().values(), ids=examples())
def test_an_item_reads_back_alone_or_in_company_and_not_when_cut(item):
    data, receipt = encode(item), items.Receipt(PROOF)
    assert list(decode(encode(receipt) + data)) == [receipt, item]
    if not must_be_last(data):
        assert list(decode(data + encode(receipt))) == [item, receipt]
        for size in range(1, len(data)):
            with pytest.raises(Malformed):
                list(decode(data[:size]))


def test_a_bundle_cannot_be_turned_back_on_its_sender():
    assert Pair.between(ANA, BEN.key).inward.open(BUNDLE) is None


def test_a_life_never_grows_as_relays_pass_it_on():
    for remaining_s in range(60, 30 * 86400, 9973):
        assert 0.95 < items.life_s(items.life_code(remaining_s, False)) / remaining_s <= 1
        assert 1 <= items.life_s(items.life_code(remaining_s, True)) / remaining_s < 1.05


def test_the_mesh_has_no_clock_randomness_or_sockets_of_its_own():
    banned = r"^\s*(import|from) (time|datetime|os|secrets|socket|trio|pydantic)\b|import random"
    sources = (ROOT / "mesh").rglob("*.py")
    assert [path for path in sources if re.search(banned, path.read_text("utf-8"), re.M)] == []
