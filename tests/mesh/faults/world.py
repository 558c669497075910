"""Virtual time, and links that lose, repeat, reorder and damage frames, one way at a time."""

from collections import Counter
from dataclasses import dataclass
from hashlib import blake2b
from random import Random

from tests.mesh.helpers import LONG_FAST, SHORT_TURBO
from waypost.mesh import Heard, Packet, Sign
from waypost.tools.radios.timeline import Timeline


@dataclass(frozen=True)
class Weather:
    """The chance of each fault."""

    loss: float = 0.0
    repeat: float = 0.0
    delay: float = 0.0
    damage: float = 0.0
    refusal: float = 0.0
    crash: float = 0.0


class World:
    def __init__(self, seed, tell):
        self.random = random = Random(seed)
        self.timeline = Timeline()
        self.modem = random.choice([LONG_FAST, SHORT_TURBO])
        self.duty_cycle = random.choice([0.01, 0.1, 1.0])
        self.overhears_unicast = random.random() < 0.5
        self.weather = Weather()
        self.nodes = []
        self.hops = {}
        """By link, speaker and listener. Absent while the listener cannot hear."""
        self.tally = Counter()
        self.history = blake2b(digest_size=8)
        """Of every frame, so that two runs can be compared."""
        self._tell = tell

    def chance(self, probability):
        return self.random.random() < probability

    def note(self, node, what, *details):
        self.tally[what] += 1
        if self._tell:
            self._tell(f"{self.timeline.now_s:10.2f} {node.name} {what}", *details)

    def run(self, for_s):
        self.timeline.run_until(self.timeline.now_s + for_s)

    def join(self, link, one, other, hops=0):
        self.hops[link, one, other] = self.hops[link, other, one] = hops

    def carry(self, speaker, link, packet, airtime_s, radio=None):
        """`radio` is the number that it seems to come from, if that is false."""
        self.history.update(packet.frame or b"")
        if packet.frame == b"":
            self._carry_sign(speaker, packet, Sign.ARRIVAL if packet.to is None else Sign.KNOCK)
            return
        for listener in self.nodes:
            hops = self.hops.get((link, speaker, listener))
            audible = self.overhears_unicast or packet.to in (None, listener.radio)
            if hops is not None and hops <= packet.hop_limit and audible:
                for _copy in range(1 + self.chance(self.weather.repeat)):
                    heard = Heard(radio or speaker.radio, hops, self._maybe_damage(packet.frame))
                    self._deliver(listener, link, heard, airtime_s * (1 + 2 * hops))

    def _carry_sign(self, speaker, packet, sign):
        for listener in self.nodes:
            hops = self.hops.get(("lora", speaker, listener))
            if (
                hops is not None
                and hops <= packet.hop_limit
                and packet.to in (None, listener.radio)
            ):
                self._deliver(listener, "lora", Heard(speaker.radio, hops, sign=sign), 1 + hops)
                if sign is Sign.KNOCK:
                    answer = listener, Packet(b"", speaker.radio, 3), Sign.ANSWER
                    self.timeline.after(1 + hops, self._carry_sign, *answer)

    def damage(self, frame):
        random, damaged = self.random, bytearray(frame)
        damaged[random.randrange(len(frame))] ^= 1 << random.randrange(8)
        return bytes(damaged[: random.choice([None, None, random.randint(1, len(frame))])])

    def _maybe_damage(self, frame):
        return self.damage(frame) if frame and self.chance(self.weather.damage) else frame

    def _deliver(self, listener, link, heard, travel_s):
        if self.chance(self.weather.delay):
            travel_s += 10 ** self.random.uniform(-1, 3)
        if not self.chance(self.weather.loss):
            self.timeline.after(0.005 + travel_s, listener.hear, link, heard)
