"""What must hold at every moment, judged by what the hosts wrote and sent, not by the engine."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from tests.mesh.helpers import HOUR
from waypost.mesh import MAX_TTL_S, RELAY_ACCOUNT, Content, Policy, RelayFor, facts
from waypost.mesh.text import pack
from waypost.mesh.wire.frames import decode
from waypost.mesh.wire.items import Deliver, Forward, Offer, Piece

_TELLTALE_BYTES = 10
_ROUNDING_S = 1e-6
_MOST_POLLS_A_SECOND, _MOST_FRAMES = 2000, 30_000
_PRIORITY_BURST, _PRIORITY_EVERY_S = 36, 300


@dataclass
class Copy:
    """One message to one recipient, as its sender's and its recipient's records have it."""

    sender: object
    message: object
    to: str
    bundle: str
    received: bool = False
    endings: list = field(default_factory=list)

    def __str__(self):
        return f"{self.message.id} ({self.bundle[:8]}, received: {self.received})"


class Books:
    """One host's record."""

    def __init__(self):
        self.custody, self.received = {}, set()
        self.spent = defaultdict(deque)
        self.frames = self.polls = self.second = self.booted_at = 0
        self.since_boot = Counter()
        """Each giver's use of the quotas that a restart refills."""


class Audit:
    def __init__(self, world):
        self.world = world
        self.copies = {}
        """By message id and recipient."""
        self.promises = set()
        """Each key and bundle for which custody was ever truly promised."""
        self.rogues = set()
        self._books = defaultdict(Books)
        self._messages, self._by_bundle, self._telltales = {}, {}, []

    def written(self, message):
        self._messages[message.id] = message
        for body in (message.data, message.text.encode(), pack(message.text)[1]):
            if len(body) >= _TELLTALE_BYTES:
                self._telltales.append(body[-_TELLTALE_BYTES:])

    def booted(self, host):
        books = self._books[host]
        books.booted_at, books.since_boot = host.now, Counter()
        self.agrees_with_record(host)

    def agrees_with_record(self, host):
        held = {each.bundle: each.expires_at for each in host.engine.holdings()}
        promised = {bundle: fact.expires_at for bundle, fact in self._books[host].custody.items()}
        assert held == promised, f"{host.name} holds other bundles than its record says"
        for copy in self.copies.values():
            if copy.sender is host:
                waiting = [each.to for each in host.engine.progress(host.now, copy.message.id)]
                assert (copy.to in waiting) != bool(copy.endings), f"{copy} is lost or revived"

    def check_rows_are_few(self, host):
        """With nothing held: a mark for each message in, a note for each out, and receipts owed."""
        sent = sum(copy.sender is host for copy in self.copies.values())
        kept = len(self._books[host].received) + sent + host.engine.load().receipts_owed
        assert len(host.rows) <= kept + len(host.cards), f"{host.name} leaks rows"

    def polled(self, host, output):
        books, second = self._books[host], int(self.world.timeline.now_s)
        books.polls, books.second = 1 + books.polls * (second == books.second), second
        assert books.polls < _MOST_POLLS_A_SECOND, f"{host.name} spins"
        for value in output.hints.values():
            self._check_sealed(host, value)

    def committed(self, host, fact):
        self.world.note(host, type(fact).__name__, fact)
        for value in fact.writes.values():
            self._check_sealed(host, value)
        match fact:
            case facts.Sealed(message=message, to=to, bundle=bundle):
                copy = Copy(host, self._messages[message], to, bundle)
                self.copies[message, to] = self._by_bundle[bundle] = copy
            case facts.Received():
                self._check_received(host, fact)
            case facts.Delivered() | facts.Expired() | facts.Cancelled():
                self._check_ending(self.copies[fact.message, fact.to], type(fact))
            case facts.HandedOver(message=message, to=to, relay=relay):
                self._check_hand_over(host, self.copies[message, to].bundle, relay)
            case facts.PassedOn(bundle=bundle, relay=relay):
                self._check_hand_over(host, bundle, relay)
            case facts.CustodyTaken():
                self._check_custody(host, fact)
            case facts.Released(bundle=bundle, reason=reason):
                self._check_release(host, bundle, reason)

    def spent(self, host, transmission):
        books, medium = self._books[host], host.media[transmission.link]
        packet, charges = transmission.packet, transmission.charges
        items = list(decode(packet.frame))
        self.world.note(host, "frames", transmission.link, packet.to, packet.hop_limit, *items)
        books.frames += 1
        assert books.frames < _MOST_FRAMES, f"{host.name} never stops sending"
        assert len(packet.frame) <= medium.max_frame_bytes and packet.hop_limit <= medium.max_hops
        self._check_sealed(host, packet.frame)
        for item in items:
            self._check_policy(host, transmission.link, item)
        assert items or transmission.link == "lora", "a sign is sent where nobody repeats it"
        if airtime_s := medium.airtime_s(len(packet.frame), packet.to):
            assert abs(sum(charges.values()) - airtime_s) < _ROUNDING_S, "a frame is mischarged"
            self._check_hourly(host, "the duty cycle", airtime_s, medium.duty_cycle * HOUR)
            for account in charges.keys() & host.hourly_budgets_s:
                self._check_hourly(host, account, charges[account], host.hourly_budgets_s[account])
            if list(charges) == [RELAY_ACCOUNT] and len(items) == 1:
                self._check_giver_s_airtime(host, items[0], airtime_s)

    def _check_sealed(self, host, data):
        assert not data or not any(each in data for each in self._telltales), (
            f"{host.name} shows plaintext"
        )

    def _check_received(self, host, fact):
        received = self._books[host].received
        assert fact.bundle not in received, f"{host.name} received {fact.bundle[:8]} twice"
        assert fact.sender in host.cards, f"{host.name} took mail from a stranger"
        received.add(fact.bundle)
        if fact.sender not in self.rogues:
            assert fact.bundle in self._by_bundle, f"{host.name} received what nobody sent"
            copy = self._by_bundle[fact.bundle]
            sent = copy.message
            assert (copy.sender.key, copy.to) == (fact.sender, host.key), f"{copy} went astray"
            assert (fact.text, fact.data, fact.group) == (sent.text, sent.data, sent.group), (
                f"{copy} was altered"
            )
            assert fact.content == sent.content != Content.CARD and fact.urgent <= sent.urgent
            copy.received = True

    def _check_ending(self, copy, ending):
        if ending is facts.Delivered:
            assert copy.received, f"a false receipt for {copy}"
            assert facts.Delivered not in copy.endings, f"{copy} was reported delivered twice"
        else:
            assert not copy.endings, f"{copy} ended twice"
        copy.endings.append(ending)

    def _check_hand_over(self, host, bundle, relay):
        assert (relay, bundle) in self.promises, f"{host.name} reports a false custody"
        assert relay != host.key, f"{host.name} takes itself for a relay"
        if copy := self._by_bundle.get(bundle):
            policy = copy.message.policy
            is_trusted = relay in host.cards or relay in host.revoked
            assert policy.allows_strangers or is_trusted, f"{copy} went to a stranger"

    def _check_custody(self, host, fact):
        books, settings = self._books[host], host.settings
        assert settings.relay_for is not RelayFor.NOBODY and fact.giver not in host.revoked
        assert fact.expires_at <= host.now + MAX_TTL_S
        books.custody[fact.bundle] = fact
        self.promises.add((host.key, fact.bundle))
        sizes = Counter()
        for each in books.custody.values():
            sizes[self._payer(host, each.giver)] += each.size_bytes
        payer = self._payer(host, fact.giver)
        share = settings.contact_bytes + settings.emergency_bytes
        assert sizes[payer] <= (share if payer else settings.stranger_bytes), (
            "a giver is over quota"
        )
        assert sizes.total() <= settings.relay_bytes + settings.emergency_bytes, "a store overflows"
        if any(each.urgent and each.bundle == fact.bundle for each in host.engine.holdings()):
            books.since_boot["priority", payer] += 1
            allowed = _PRIORITY_BURST + (host.now - books.booted_at) / _PRIORITY_EVERY_S
            assert books.since_boot["priority", payer] <= allowed + 1, "priority is not limited"

    def _check_release(self, host, bundle, reason):
        taken, copy = self._books[host].custody.pop(bundle, None), self._by_bundle.get(bundle)
        if taken and reason == "expired":
            assert host.now >= taken.expires_at, f"{host.name} dropped {bundle[:8]} early"
        if copy and reason == "delivered":
            assert copy.received, f"{host.name} believed a false receipt for {copy}"
        if copy and reason == "cancelled":
            assert copy.received or facts.Cancelled in copy.endings, f"{copy} was falsely cancelled"

    def _check_policy(self, host, link, item):
        if isinstance(item, Deliver | Forward | Offer):
            policy = item.bundle.header.policy
            assert link != "broker" or policy is Policy.INFRASTRUCTURE, "a broker got private mail"
            assert isinstance(item, Deliver) or policy.allows_relays, "direct-only mail is relayed"

    def _check_hourly(self, host, name, airtime_s, limit_s):
        spent = self._books[host].spent[name]
        spent.append((host.now, airtime_s))
        while spent[0][0] + HOUR <= host.now:
            spent.popleft()
        assert sum(s for _, s in spent) <= limit_s + _ROUNDING_S, f"{host.name} overspent {name}"

    def _check_giver_s_airtime(self, host, item, airtime_s):
        """A quota starts full and refills in an hour. A late card gives its owner a second one."""
        if not isinstance(item, Forward | Offer | Piece):
            return
        books, settings = self._books[host], host.settings
        ref = (item if isinstance(item, Piece) else item.bundle).ref.hex()
        giver = next(each.giver for each in books.custody.values() if each.bundle.startswith(ref))
        payer = self._payer(host, giver)
        hourly_s = settings.stranger_airtime_s + settings.contact_airtime_s * bool(payer)
        allowed_s = hourly_s * (1 + (host.now - books.booted_at) / HOUR)
        assert books.since_boot["airtime", payer] <= allowed_s, "a giver's airtime is not limited"
        books.since_boot["airtime", payer] += airtime_s

    def _payer(self, host, giver):
        """None for all strangers together."""
        return giver if giver in host.cards or giver == "courier" else None
