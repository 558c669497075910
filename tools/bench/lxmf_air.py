"""What a proved message costs the air, in LXMF and in Waypost, with the same texts and no loss.

Waypost's packets include Meshtastic's header. LXMF's are priced as bare LoRa frames with no header
at all, which is less than any radio needs.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...providers.meshtastic.firmware import MAX_PACKET_BYTES
from ..drills.plan import Contact, Message
from .drills import RADIO, lossless
from .lxmf_stage import LxmfNode, lxmf_node

_MEETING_S = 1800
_CHATTER_S = 300


@dataclass(frozen=True, slots=True)
class Air:
    size_bytes: float = 0
    airtime_s: float = 0

    def each(self, count: int) -> "Air":
        return Air(self.size_bytes / count, self.airtime_s / count)


def waypost_direct(texts: Sequence[str]) -> Air:
    messages = [Message(120 * turn, "Ana", "Ben", 86400, text) for turn, text in enumerate(texts)]
    return _drill([Contact(0, "Ana", "Ben", True)], messages, 120 * len(texts), chatter_s=0)


def waypost_stored(batches: Sequence[Sequence[str]]) -> Air:
    """For each batch the store meets Ana, who writes it, then Ben, and then Ana with his proofs."""
    contacts, messages = [], []
    for number, texts in enumerate(batches):
        start_s = 3 * number * _MEETING_S
        for visit, name in enumerate(("Ana", "Ben", "Ana")):
            from_s = start_s + visit * _MEETING_S
            contacts += [Contact(from_s, name, "Store", True)]
            contacts += [Contact(from_s + _MEETING_S - 1, name, "Store", False)]
        messages += [Message(start_s + _MEETING_S / 2, "Ana", "Ben", 86400, each) for each in texts]
    return _drill(contacts, messages, 3 * len(batches) * _MEETING_S, _CHATTER_S)


def _drill(contacts: list[Contact], messages: list[Message], for_s: float, chatter_s: float) -> Air:
    outcome = lossless(contacts, messages, for_s, chatter_s)
    return Air(outcome.observer.aired_bytes, outcome.score.airtime_s).each(len(messages))


async def lxmf_direct(scratch: Path, texts: Sequence[str], method: str) -> dict[str, Air]:
    """By purpose: `mail` for each message, and `announce` and `link` in all."""
    async with (
        lxmf_node(scratch, "tapped") as ben,
        lxmf_node(scratch, "tapped", dials=ben) as ana,
    ):
        await ana.meet(ben)
        await ana.call("send", ben.key, texts, method, 1)
        await ben.expect(texts)
        aired = await _aired(ana, ben)
    return aired | {"mail": aired["mail"].each(len(texts))}


async def lxmf_stored(scratch: Path, batches: Sequence[Sequence[str]]) -> dict[str, Air]:
    """By purpose: `mail` for each message, and `link` for each batch. Ben gives no proof."""
    async with (
        lxmf_node(scratch, "tapped", "store") as store,
        lxmf_node(scratch, "tapped", dials=store) as ana,
        lxmf_node(scratch, "tapped", dials=store) as ben,
    ):
        for one, other in (ana, ben), (ben, ana):
            await one.call("remember", other.key)
            await one.call("use_store", store.key)
        for texts in batches:
            await ana.call("send", ben.key, texts, "PROPAGATED", 1)
            await store.call("holds", len(texts))
            await ben.call("collect")
            await ben.expect(texts)
            await store.call("holds", 0)
            for visitor in (ana, ben):
                await visitor.call("leave")
        aired = await _aired(ana, ben, store)
    count = sum(map(len, batches))
    return {"mail": aired["mail"].each(count), "link": aired["link"].each(len(batches))}


async def _aired(*nodes: LxmfNode) -> dict[str, Air]:
    sizes = defaultdict(list)
    for node in nodes:
        for purpose, size_bytes in await node.call("aired"):
            sizes[purpose].append(size_bytes)
    return {purpose: _on_lora(packets) for purpose, packets in sizes.items()}


def _on_lora(packets: Iterable[int]) -> Air:
    frames = [
        min(MAX_PACKET_BYTES, size_bytes - start)
        for size_bytes in packets
        for start in range(0, size_bytes, MAX_PACKET_BYTES)
    ]
    return Air(sum(frames), sum(map(RADIO.modem.airtime_s, frames)))
