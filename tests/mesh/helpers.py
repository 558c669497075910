"""Real engines on a scripted air, in virtual time. It has range and loss, but no collisions."""

import heapq
from dataclasses import dataclass, replace
from itertools import combinations, count
from random import Random

from waypost.mesh import Engine, Heard, Identity, LinkKind, Outgoing, Settings, Sign, facts, rows_in
from waypost.mesh.airtime import Modem
from waypost.mesh.wire.frames import decode

MINUTE, HOUR, DAY = 60, 3600, 86400
LONG_FAST = Modem(11, 250_000, 5)
SHORT_TURBO = Modem(7, 500_000, 5)


@dataclass(frozen=True)
class LoRa:
    address: int
    modem: Modem = LONG_FAST
    duty_cycle: float = 0.1
    max_frame_bytes = 219
    max_hops = 3
    max_answer_hops = 7

    def airtime_s(self, frame_bytes, to, hop_limit=0):
        return self.modem.airtime_s(frame_bytes + 23)

    def transmissions(self, frame_bytes, to, hop_limit, crowd):
        return 1 + 3 * hop_limit


@dataclass(frozen=True)
class Wire:
    address: int
    max_frame_bytes = 65535
    max_hops = max_answer_hops = 0
    duty_cycle = 1.0

    def airtime_s(self, frame_bytes, to, hop_limit=0):
        return 0.0

    def transmissions(self, frame_bytes, to, hop_limit, crowd):
        return 1


@dataclass(frozen=True)
class Sent:
    at: float
    station: "Station"
    transmission: object

    @property
    def items(self):
        return list(decode(self.transmission.packet.frame))

    @property
    def sign(self):
        packet = self.transmission.packet
        return None if packet.frame else Sign.ARRIVAL if packet.to is None else Sign.KNOCK

    def has(self, kind):
        return any(isinstance(item, kind) for item in self.items)


class Station:
    """An engine and its host: a disk, a record and an airtime ledger."""

    def __init__(self, air, name, settings):
        self.air, self.name, self.settings = air, name, settings
        self.identity = Identity(air.random.randbytes(32))
        self.radio = next(air.numbers)
        self.rows, self.hints, self.facts, self.cards, self.allowances = {}, {}, [], [], {}
        self.links = {"lora": LinkKind.RADIO}
        self.clock_offset = 0.0
        self.restart()

    @property
    def key(self):
        return self.identity.key

    @property
    def now(self):
        return self.air.now + self.clock_offset

    def restart(self, keep_hints=True):
        if not keep_hints:
            self.hints = {}
        rows = rows_in(self.rows | self.hints)
        self.engine = Engine(self.identity, self.air.random.randbytes, rows, self.settings)
        for card in self.cards:
            self.engine.add_contact(card)
        for link, kind in self.links.items():
            self.connect(link, kind)

    def stop(self):
        self.engine = None

    def connect(self, link, kind):
        self.links[link] = kind
        medium = LoRa(self.radio, self.air.modem) if kind is LinkKind.RADIO else Wire(self.radio)
        ledger = [(s.at + self.clock_offset, s.transmission.airtime_s) for s in self.sent(link)]
        self.engine.link_up(self.now, link, medium, ledger, kind)

    def trust(self, *others, radio="true"):
        for other in others:
            card = other.identity.card(other.name, other.radio if radio == "true" else radio)
            self.cards.append(card)
            self.engine.add_contact(card)

    def message(self, to, text="", **options):
        keys = tuple(each.key for each in (to if isinstance(to, list) else [to]))
        options = {"id": f"m{next(self.air.numbers)}", "payer": "owner"} | options
        return Outgoing(to=keys, text=text, **options)

    def send(self, to, text="", wall_time=None, **options):
        message = self.message(to, text, **options)
        self.engine.send(self.now, message, wall_time)
        self.poll()
        return message.id

    def chatter(self):
        """One stock packet from the radio, whether or not its daemon runs."""
        self.air.carry(self, "lora", None, None, 3, 0.5)

    def hear(self, frame, radio=999_999, link="lora"):
        self.engine.hear(self.now, link, Heard(radio, 0, frame))
        self.poll()

    def poll(self):
        output = self.engine.poll(self.now, self.allowances)
        for fact in output.facts:
            self.facts.append(fact)
            write_rows(self.rows, fact.writes)
        write_rows(self.hints, output.hints)
        for transmission in output.transmissions:
            self.air.transmit(self, transmission)

    def told(self, kind):
        return [fact for fact in self.facts if isinstance(fact, kind)]

    def sent(self, link=None):
        log = self.air.log
        return [s for s in log if s.station is self and link in (None, s.transmission.link)]

    def progress(self, message):
        (only,) = self.engine.progress(self.now, message)
        return only

    @property
    def inbox(self):
        return [fact.text for fact in self.told(facts.Received)]

    @property
    def delivered(self):
        return [fact.message for fact in self.told(facts.Delivered)]

    @property
    def relays(self):
        return [fact.relay for fact in self.told(facts.HandedOver)]


def write_rows(rows, writes):
    for key, value in writes.items():
        if value is None:
            rows.pop(key, None)
        else:
            rows[key] = value


class Air:
    def __init__(self, seed=1, modem=LONG_FAST, loss=0.0):
        self.random, self.modem, self.loss = Random(seed), modem, loss
        self.now = 1000.0
        self.numbers = count(1)
        self.stations, self.log = [], []
        self.drop = lambda sent: False
        self.refuse = lambda sent: False
        self.unicast = "overheard"
        """Or `private`, as on firmware 2.8, or `broken`, as when radios lack each other's keys."""
        self._hops, self._arrivals = {}, []

    def station(self, name, **settings):
        self.stations.append(Station(self, name, replace(Settings(name=name), **settings)))
        return self.stations[-1]

    def team(self, names, radio="true", **settings):
        """Stations that all have each other's cards, and are out of each other's range."""
        team = [self.station(name, **settings) for name in names]
        for station in team:
            station.trust(*(other for other in team if other is not station), radio=radio)
        return team

    def join(self, *stations, hops=0, link="lora"):
        for one, other in combinations(stations, 2):
            self._hops[link, one, other] = self._hops[link, other, one] = hops

    def part(self, *stations, link="lora"):
        for one, other in combinations(stations, 2):
            del self._hops[link, one, other], self._hops[link, other, one]

    def meet(self, speaker, listener, for_s=MINUTE):
        """In range for a while, in which only the first one's radio speaks up, once."""
        self.join(speaker, listener)
        speaker.chatter()
        self.run(for_s)
        self.part(speaker, listener)

    def transmit(self, station, transmission):
        sent, packet = Sent(self.now, station, transmission), transmission.packet
        assert len(packet.frame) <= 219 or transmission.link != "lora"
        if self.refuse(sent):
            station.engine.refused(station.now, transmission)
            return
        self.log.append(sent)
        if self.drop(sent):
            return
        if sent.sign:
            self.carry(station, "lora", None, packet.to, packet.hop_limit, 0.4, sent.sign)
        elif not (self.unicast == "broken" and packet.to is not None):
            to = packet.to if self.unicast == "private" else None
            link, airtime_s = transmission.link, transmission.airtime_s
            self.carry(station, link, packet.frame, to, packet.hop_limit, airtime_s)

    def carry(self, sender, link, frame, to, hop_limit, airtime_s, sign=None):
        for station in self.stations:
            hops = self._hops.get((link, sender, station), 99)
            if hops > hop_limit or to not in (None, station.radio):
                continue
            if all(self.random.random() >= self.loss for _ in range(hops + 1)):
                at = self.now + 0.001 + airtime_s * (1 + 2 * hops)
                heard = Heard(sender.radio, hops, frame, sign)
                heapq.heappush(self._arrivals, (at, next(self.numbers), station, link, heard))
                if sign is Sign.KNOCK:  # Its radio answers, even with no daemon behind it.
                    self.carry(station, link, None, sender.radio, 3, 3 * airtime_s, Sign.ANSWER)

    def run(self, for_s):
        end = self.now + for_s
        while (step := self._next_step()) and step[0] <= end:
            self.now = max(self.now, step[0])
            if station := step[1]:
                station.poll()
                continue
            _, _, station, link, heard = heapq.heappop(self._arrivals)
            if station.engine:
                station.engine.hear(station.now, link, heard)
                station.poll()
        self.now = end

    def _next_step(self):
        wakes = ((s.engine.wake_at(), s) for s in self.stations if s.engine)
        steps = [(at - s.clock_offset + 1e-6, s) for at, s in wakes if at is not None]
        steps += [(arrival[0], None) for arrival in self._arrivals[:1]]
        return min(steps, key=lambda step: step[0], default=None)
