"""A bad relay. It has a real key, which some nodes trust, and hears what any radio would."""

from contextlib import suppress
from dataclasses import replace

from waypost.mesh import Identity, Packet, Policy
from waypost.mesh.wire import items
from waypost.mesh.wire.bundle import Bundle, Header, Malformed, cancel_secret, lock_of
from waypost.mesh.wire.frames import MIN_FRAME_BYTES, decode, encode
from waypost.mesh.wire.letter import Letter
from waypost.mesh.wire.sealing import Pair

VICES = ("swallows", "lies", "replays", "loops", "floods", "cries_wolf", "babbles")
_FLOOD, _FALSE_ALARMS = 40, 70


class Rogue:
    def __init__(self, world, audit, hosts, name, radio):
        self.world, self.random, self.name, self.radio = world, world.random, name, radio
        self.identity = Identity(self.random.randbytes(32))
        self.key, self.address = self.identity.key, self.identity.address
        self.vices = self.random.sample(VICES, self.random.randint(1, 4))
        self.media = ("lora", "lan", "broker")
        self._audit, self._hosts = audit, hosts
        self._pairs = {host: Pair.between(self.identity, host.key) for host in hosts}
        self._frames, self._bundles = [], []
        audit.rogues.add(self.key)

    def chatter(self):
        if self.vices:
            self.world.carry(self, "lora", Packet(None, None, 3), 0.5)

    def hear(self, link, heard):
        if not heard.frame or not self.vices:
            return
        self._frames.append((link, heard))
        with suppress(Malformed):
            for item in decode(heard.frame):
                if isinstance(bundle := getattr(item, "bundle", None), Bundle):
                    self._bundles.append(bundle)
                if "swallows" in self.vices:
                    self._say(link, *self._swallow(item))
                if "lies" in self.vices and self.world.chance(0.4):
                    self._say(link, *self._lies_about(item), radio=self._any_radio())

    def misbehave(self):
        """Of its own accord, in one of the ways that need no prompting."""
        for vice in self.vices:
            if (act := getattr(self, f"_{vice}", None)) and self.world.chance(0.5):
                self.world.note(self, vice)
                act(self.random.choice(["lora", "lora", "lan"]), self.random.choice(self._hosts))

    def _swallow(self, item):
        """Claims to be the best relay for everything, and truly signs for it."""
        match item:
            case items.Seek(sender, _, wants):
                yield items.Bid(sender, self.address, tuple(items.Score(w.tag, 62) for w in wants))
            case items.Key(self.address, True):
                for host in self._hosts:
                    yield items.Key(host.identity.address, False, bytes.fromhex(self.key))
            case items.Offer(self.address, giver, life, copies, _, _, label):
                self._audit.promises.add((self.key, label.digest.hex()))
                verdict = items.Verdict(giver, self.address, label.ref, life, True, 62, b"")
                for host, pair in self._pairs.items():
                    if host.identity.address == giver:
                        mac = pair.outward.mac(verdict.statement(label.digest, copies))
                        yield replace(verdict, mac=mac)

    def _lies_about(self, item):
        random, victim = self.random, self.random.choice(self._hosts).identity
        lies = []
        match item:
            case items.Receipt(proof) | items.Ended(False, proof):
                lies = [items.Ended(True, cancel_secret(proof))]
            case items.Notice(to, cancelled, secret):
                lies = [items.Thanks(to, lock_of(secret, cancelled)[:3]), items.Receipt(secret)]
            case items.Seek(sender, _, (want, *_)):
                bid = items.Bid(sender, victim.address, (items.Score(want.tag, 255),))
                boast = items.Seek(victim.address, True, (want._replace(terms=62),))
                key = items.Key(sender, True, bytes.fromhex(victim.key))
                lies = [bid, boast, key, items.Unopened(want.tag)]
            case items.Missing(_, ref, (index, *_)):
                lies = [items.Piece(ref, index % 256, random.randbytes(items.PIECE_BYTES))]
            case items.Offer(to, giver, life, _, _, mac, label):
                lies = [items.Verdict(giver, to, label.ref, life, True, 62, mac), item]
                lies += self._lies_about_bundle(label)
            case items.Deliver(label) | items.Forward(label):
                lies = self._lies_about_bundle(label)
        return random.sample(lies, min(len(lies), 1))

    def _lies_about_bundle(self, label):
        random, header = self.random, label.header
        junk = Bundle.parse(bytes(header) + label.lock + random.randbytes(60))
        resized = replace(junk.label, digest=label.digest, size_bytes=random.randint(18, 2000))
        return [
            items.Receipt(label.lock),
            items.Ended(True, label.lock),
            items.Unopened(label.tag),
            items.Missing(header.to, label.ref, tuple(range(random.randrange(90)))),
            items.Deliver(junk),
            items.Forward(resized),
        ]

    def _replays(self, link, host):
        for link, heard in self.random.sample(self._frames, min(len(self._frames), 8)):
            self._send(link, heard.frame, self.random.choice([None, heard.address]))

    def _loops(self, link, host):
        """Hands bundles back, and round, with their lives cut short or stretched."""
        for bundle in self._bundles[-4:]:
            self._offer(link, host, bundle, life=self.random.choice([0, 60, 255]))

    def _floods(self, link, host):
        for _ in range(_FLOOD):
            self._offer(link, host, self._junk(urgent=False), life=self.random.choice([100, 255]))

    def _cries_wolf(self, link, host):
        for _ in range(_FALSE_ALARMS):
            self._offer(link, host, self._junk(urgent=True), life=self.random.choice([0, 100]))

    def _babbles(self, link, host):
        """Damaged frames, noise, and nonsense under a good seal."""
        random = self.random
        for _, heard in random.sample(self._frames, min(len(self._frames), 8)):
            self._send(link, self.world.damage(heard.frame), self._any_radio())
        for _ in range(4):
            self._send(link, bytes([random.randrange(0x40, 0x70)]) + random.randbytes(60))
            letter = Letter(
                content=random.choice([0, 1, 2, 5000]), codec=random.randrange(8),
                sequence=random.getrandbits(40), minute=random.getrandbits(24), salt=bytes(3),
                group=None, body=random.randbytes(random.randrange(99)),
            )  # fmt: skip
            header = Header(host.identity.address, self.address, Policy.TRUSTED_RELAY)
            header = replace(header, introduction=self.world.chance(0.3))
            sealed = self._pairs[host].outward.seal(header, self.world.damage(bytes(letter)))
            self._say(link, items.Deliver(sealed))

    def _junk(self, urgent):
        random, to = self.random, self.random.choice(self._hosts).identity.address
        header = Header(to, random.getrandbits(16), random.choice(list(Policy)), urgent)
        copied = self._bundles and self.world.chance(0.05)
        lock = random.choice(self._bundles).lock if copied else random.randbytes(12)
        return Bundle.parse(bytes(header) + lock + random.randbytes(random.randint(20, 180)))

    def _offer(self, link, host, bundle, life):
        to = host.identity.address
        offer = items.Offer(to, self.address, life, 255, self.random.choice([0, 255]), b"", bundle)
        if self.key not in host.cards and self.world.chance(0.3):
            self._say(link, items.Key(to, False, bytes.fromhex(self.key)))
        self._say(link, replace(offer, mac=self._pairs[host].outward.mac(offer.statement)))

    def _any_radio(self):
        return self.random.choice([None, None, self.random.choice(self._hosts).radio, 4_000_000])

    def _say(self, link, *said, radio=None):
        for item in said:
            self.world.note(self, "false items", link, radio, item)
            self._send(link, encode(item), radio)

    def _send(self, link, frame, radio=None):
        if len(frame) <= MIN_FRAME_BYTES or link != "lora":
            self.world.carry(self, link, Packet(frame, None, 3), self.random.random(), radio)
