"""Answers to questions about one engine. Asking changes nothing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import ceil, inf

from . import routing
from .identity import address_of
from .reports import Neighbour, Progress, Quote, Route, Wait
from .roles.outbox import compose
from .roles.switchboard import Switchboard
from .state.node import Node
from .state.presence import REACH_S
from .state.store import Held
from .traffic.lane import DOUBT_AFTER_MISSES
from .traffic.link import Link
from .traffic.port import Port
from .traffic.transfers import PIECES_PER_ROUND
from .values import EMERGENCY_ACCOUNT, LinkKind, Outgoing
from .wire.bundle import AEAD_TAG_BYTES, HEADER_BYTES
from .wire.items import PIECE_BYTES, piece_count

_LABEL_FRAME_BYTES, _PIECE_HEAD_BYTES, _OFFER_HEAD_BYTES = 36, 6, 15
_RECEIPT_BYTES, _VERDICT_BYTES = 13, 20


def progress(node: Node, board: Switchboard, held: Held) -> Progress:
    assert held.mail
    header = held.bundle.header
    ports = [port for port in board.ports.values() if port.link.permits(header.policy)]
    reason, next_try_at = _wait(held, ports, held.mail.to in board.outbox.suspects)
    radios = (port.link.presence.radio_of(header.to) for port in ports)
    heard_at = max((radio.last_heard_at for radio in radios if radio), default=-inf)
    return Progress(
        to=held.mail.to,
        reason=reason,
        account=held.account,
        relays=tuple(held.relays),
        tries=held.tries,
        next_try_at=next_try_at,
        last_heard_at=heard_at if heard_at > -inf else node.meetings.last_met_at(header.to),
        expires_at=held.expires_at,
        pieces=piece_count(held.bundle.size_bytes),
        pieces_missing=held.pieces_missing,
    )


def _wait(held: Held, ports: list[Port], key_changed: bool) -> tuple[Wait, float | None]:
    if not ports:
        return Wait.NO_LINK, None
    to = held.bundle.header.to
    lanes = [lane for port in ports if (lane := port.lane(to, held.account))]
    times = [lane.timer.at for lane in lanes]
    times += [at for port in ports for at in (port.scout.next_at, port.finder.timer.at)]
    next_at = min((at for at in times if at is not None), default=None)
    trying = [lane for lane in lanes if lane.is_trying(held.bundle.digest)]
    blocks = [port.link.blocked.get(held.account) for port in ports]
    if key_changed:
        return Wait.KEY_CHANGED, next_at
    if held.unopened:
        return Wait.NOT_A_CONTACT, next_at
    if any(held.account not in lane.link.blocked for lane in trying):
        return Wait.SENDING, next_at
    if block := next(filter(None, blocks), None):
        return block
    if held.relays:
        return Wait.WITH_RELAY, next_at
    if any(port.link.presence.in_reach(to) for port in ports):
        return Wait.NO_ANSWER, next_at
    return Wait.OUT_OF_REACH, next_at


def neighbours(node: Node) -> Iterator[Neighbour]:
    for link, presence in node.presences.items():
        for radio in presence.ever_heard():
            keys = (key for address in radio.addresses for key in node.contacts.at(address))
            yield Neighbour(
                link=link,
                radio=radio.number,
                key=next(keys, None),
                heard_at=radio.last_heard_at,
                hops=radio.hops,
            )


def quote(links: list[Link], message: Outgoing) -> Quote:
    size_bytes, airtime_s, frames = _bundle_bytes(message), 0.0, 0
    for policy, recipients in Counter(map(message.policy_for, set(message.to))).items():
        permitted = (link for link in links if link.permits(policy))
        prices = (_price(link, _frame_sizes(link, size_bytes)) for link in permitted)
        each_s, each_frames = max(prices, default=(0.0, 0))
        airtime_s, frames = airtime_s + each_s * recipients, frames + each_frames * recipients
    return Quote(size_bytes=size_bytes, frames=frames, airtime_s=airtime_s)


def routes(node: Node, ports: list[Port], message: Outgoing, to: str) -> list[Route]:
    """In the order that the engine acts: whoever is in reach, the recipient first, cheaply."""
    size_bytes, address = _bundle_bytes(message), address_of(to)
    message, ranked = replace(message, policy=message.policy_for(to)), []
    for port in ports:
        heard = (
            each for radio in port.link.presence.heard_within(REACH_S) for each in radio.addresses
        )
        relays = {key for each in heard if each != address for key in node.contacts.at(each, True)}
        for relay in (None, *sorted(relays)):
            peer = address_of(relay or to)
            misses = max((lane.misses for lane in port.lanes_to(peer)), default=0)
            route = _route(node, port.link, message, size_bytes, peer, relay, misses)
            trust = 0 if relay is None else 1 if relay in node.contacts else 2
            in_doubt = misses >= DOUBT_AFTER_MISSES
            rank = bool(route.refusal), not route.in_reach, trust, in_doubt, route.wait_s > 0
            ranked.append(((*rank, port.link.cost, route.hops), route))
    return [route for _, route in sorted(ranked, key=lambda each: each[0])]


def _route(
    node: Node,
    link: Link,
    message: Outgoing,
    size_bytes: int,
    peer: int,
    relay: str | None,
    misses: int,
) -> Route:
    radio = link.presence.in_reach(peer)
    sizes = _frame_sizes(link, size_bytes, _OFFER_HEAD_BYTES if relay else 0)
    airtime_s, frames = _price(link, sizes)
    known = link.presence.radio_of(peer)
    way = (known.number, known.hops) if known else (None, 0)
    answer_bytes = _VERDICT_BYTES if relay else _RECEIPT_BYTES
    mesh_airtime_s = sum(link.price_s(size, *way) for size in (*sizes, answer_bytes))
    account = EMERGENCY_ACCOUNT if message.urgent else message.payer
    allowed_at = link.duty.allows_at(node.now, airtime_s / frames, account)
    wait_s = inf if allowed_at is None else allowed_at - node.now
    reasons = [
        f"heard {node.now - radio.heard_at:.0f} s ago" if radio else "not heard lately",
        "the recipient's own receipt comes at once" if relay is None else _trust(node, relay),
        f"{misses} tries in a row went unanswered" if misses else "",
        f"the duty cycle holds it for {wait_s:.0f} s" if 0 < wait_s < inf else "",
        f"{airtime_s:.2f} s of airtime and the energy for it" if airtime_s else "no airtime",
        "the broker sees addresses, sizes and times" if link.kind is LinkKind.BROKER else "",
    ]
    return Route(
        link=link.name,
        relay=relay,
        refusal=_refusal(node, link, message, relay, wait_s),
        reasons=tuple(filter(None, reasons)),
        in_reach=radio is not None,
        hops=radio.hops if radio else 0,
        airtime_s=airtime_s,
        mesh_airtime_s=mesh_airtime_s,
        wait_s=min(wait_s, message.ttl_s),
    )


def _trust(node: Node, relay: str) -> str:
    who = "a contact" if relay in node.contacts else "a stranger"
    return f"{who} who cannot read it promises custody, and the receipt comes later"


def _refusal(
    node: Node, link: Link, message: Outgoing, relay: str | None, wait_s: float
) -> str | None:
    policy = message.policy
    if not link.permits(policy):
        return f"this link crosses the internet, which {policy} forbids; use infrastructure"
    if relay and not (policy.allows_relays and routing.uses_relays(node)):
        return "only direct delivery is allowed; use trusted-relay"
    if relay and relay not in node.contacts and not policy.allows_strangers:
        return f"this relay is a stranger, which {policy} forbids; use community-relay"
    if wait_s > message.ttl_s:
        return "the duty cycle would hold it past its deadline; give it longer"
    return None


def _bundle_bytes(message: Outgoing) -> int:
    return HEADER_BYTES + len(bytes(compose(message))) + AEAD_TAG_BYTES


def _frame_sizes(link: Link, size_bytes: int, envelope_bytes: int = 0) -> list[int]:
    """Ours, in one hand-over."""
    frames = [1 + envelope_bytes + size_bytes]
    if frames[0] > link.medium.max_frame_bytes:
        starts = range(0, size_bytes, PIECE_BYTES)
        frames = [_PIECE_HEAD_BYTES + min(PIECE_BYTES, size_bytes - start) for start in starts]
        frames += [_LABEL_FRAME_BYTES + envelope_bytes] * (1 + ceil(len(starts) / PIECES_PER_ROUND))
    return frames


def _price(link: Link, sizes: list[int]) -> tuple[float, int]:
    """Our own airtime for these frames, and their number."""
    return sum(link.medium.airtime_s(size, link.medium.address) for size in sizes), len(sizes)
