"""What a message and its receipt cost the air between neighbours, against a stock message.

Ours is all that real engines put on modelled radios at LONG_FAST, with no loss. The stock price is
one direct message and one ACK, without the further ACK that the firmware sends for that ACK.
"""

from collections.abc import Sequence
from statistics import fmean

from ...mesh import Outgoing
from ...mesh.roles.outbox import compose
from ...mesh.wire.bundle import AEAD_TAG_BYTES, HEADER_BYTES, SECRET_BYTES
from ...providers.meshtastic.firmware import packet_bytes
from ...providers.meshtastic.medium import RadioMedium
from ..drills.plan import Contact, Message
from ..drills.scenarios import valley
from ..drills.tables import read_text
from ..radios.packets import TEXT_PORT
from . import Bench, Figure
from .drills import RADIO, lossless

_TARGETS = {"2.7": 1.10, "2.8": 1.20}
_GAP_S = 120
_GROUP = 6
_ACK_BYTES, _KIND_BYTES, _SIGNATURE_BYTES = 29, 1, 64


async def measure(bench: Bench) -> list[Figure]:
    source, texts = field_texts(bench)
    stock_s = fmean(map(_stock_s, texts))
    figures = [
        Figure(f"texts, from {source}", len(texts), ""),
        Figure("a stock message and its ACK", stock_s, "s"),
    ]
    for firmware, target in _TARGETS.items():
        ours_s = _measured_s(texts, firmware, recipients=1)
        figures += [
            Figure(f"a message and its receipt on firmware {firmware}", ours_s, "s"),
            Figure(f"against stock on firmware {firmware}", ours_s / stock_s, "×", at_most=target),
        ]
    return figures + _group_figures(texts)


def field_texts(bench: Bench) -> tuple[str, list[str]]:
    """Where they are from, and the texts."""
    if bench.data is None:
        own = sorted({message.text for message in valley(1).messages})
        return "Waypost's own texts, for want of --data", own
    source = "field-messages.txt"
    return source, [line for line in read_text(bench.data / source).split("\n") if line.strip()]


def _stock_s(text: str) -> float:
    message_bytes = packet_bytes(TEXT_PORT, len(text.encode()), pki=True)
    return RADIO.modem.airtime_s(message_bytes) + RADIO.modem.airtime_s(_ACK_BYTES)


def _measured_s(texts: Sequence[str], firmware: str, recipients: int) -> float:
    """The mean airtime of sending a text to all these neighbours, receipts included."""
    names = [f"member{number}" for number in range(recipients)]
    contacts = [Contact(0, "sender", name, True) for name in names]
    messages = [
        Message(turn * _GAP_S, "sender", name, 86400, text)
        for turn, text in enumerate(texts)
        for name in names
    ]
    score = lossless(contacts, messages, len(texts) * _GAP_S, firmware=firmware).score
    return score.airtime_s / len(texts)


def _group_figures(texts: Sequence[str]) -> list[Figure]:
    """The signed bundle is not built, so its cost is computed, with no loss or collision."""
    medium = RadioMedium(1, RADIO.modem, RADIO.duty_cycle, RADIO.hop_limit, RADIO.version)
    signed_s = fmean(_signed_s(medium, text) for text in texts)
    receipts_s = _GROUP * medium.airtime_s(_KIND_BYTES + SECRET_BYTES, None)
    costs_s = {
        "by pairwise copies": _measured_s(texts, RADIO.firmware, _GROUP),
        "by one signed bundle that all hear at once (computed)": signed_s + receipts_s,
        "by one signed bundle, met one at a time (computed)": _GROUP * signed_s + receipts_s,
    }
    return [Figure(f"a group of {_GROUP} {how}", cost_s, "s") for how, cost_s in costs_s.items()]


def _signed_s(medium: RadioMedium, text: str) -> float:
    """An ordinary bundle with a signature and a lock for each member, in the fewest frames."""
    letter = bytes(compose(Outgoing(id="", to=(), payer="", text=text)))
    size_bytes = _KIND_BYTES + HEADER_BYTES + len(letter) + AEAD_TAG_BYTES
    size_bytes += (_GROUP - 1) * SECRET_BYTES + _SIGNATURE_BYTES
    room = medium.max_frame_bytes
    frames = (min(room, size_bytes - start) for start in range(0, size_bytes, room))
    return sum(medium.airtime_s(frame_bytes, None) for frame_bytes in frames)
