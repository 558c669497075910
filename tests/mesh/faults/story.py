"""One run: hours of faults, then healed links, then a month's wait."""

from itertools import combinations, permutations, product

from tests.mesh.faults.audit import Audit
from tests.mesh.faults.cast import PAYERS, card_of, cast
from tests.mesh.faults.world import Weather, World
from tests.mesh.helpers import DAY, HOUR, MINUTE
from waypost.mesh import MAX_TTL_S, Content, Outgoing, Policy, facts

_TURNS = 90
_PATIENCE_S = 4 * DAY
_WORDS = ("water", "road", "closed", "at", "the", "north", "camp", "ñandú", "水", "मदद", "🙂")
_WALL_TIMES = (None, 0.0, -1e9, 1.8e9, 1e12)


class Story:
    def __init__(self, seed, tell=None):
        self.world = World(seed, tell)
        self.random = self.world.random
        self.audit = Audit(self.world)
        self.hosts, self.rogues = cast(self.world, self.audit)
        self.healed_in_s = 0.0
        self._chatter_s = self.random.choice([5 * MINUTE, 10 * MINUTE, 3 * HOUR, None])
        self._chatter_spread = self.random.choice([0.1, 1.0])
        self._is_star = self.world.chance(0.5)
        """Whether most meetings, and all links once healed, are with the first host."""
        self._messages = []

    def run(self):
        for host in self.hosts:
            host.boot()
        for node in self.world.nodes:
            self._chatter(node)
        self._suffer()
        self._demand_delivery(self._heal())
        self._demand_silence()

    def _chatter(self, node):
        if self._chatter_s:
            node.chatter()
            wait_s = self._chatter_s * (1 + self._chatter_spread * self.random.uniform(-1, 1))
            self.world.timeline.after(wait_s, self._chatter, node)

    def _suffer(self):
        turns = {
            self._send: 14, self._cancel: 2, self._meet: 22, self._part: 12, self._partition: 2,
            self._change_weather: 4, self._crash: 3, self._jump_clock: 2, self._drop_link: 2,
            self._carry_file: 1, self._misbehave: 8, self._revoke: 0.2, self._ask: 3,
        }  # fmt: skip
        self._change_weather(None)
        for rogue, host in product(self.rogues, self.hosts):
            if self.world.chance(0.6):
                self.world.join("lora", rogue, host)
        for turn in self.random.choices(list(turns), list(turns.values()), k=_TURNS):
            turn(self.random.choice(self.hosts))
            self.world.run(10 ** self.random.uniform(-1, 2.7))

    def _send(self, host):
        random = self.random
        contacts = [each.key for each in self.hosts if each.key in host.cards]
        if not contacts:
            return
        to = random.sample(
            contacts, random.randint(1, len(contacts)) if self.world.chance(0.2) else 1
        )
        length = random.choice([0, 3, 8, 8, 20, 20, 200])
        body = {"text": " ".join(random.choices(_WORDS, k=length))}
        if self.world.chance(0.3):
            body = {
                "content": Content.RECORD,
                "data": random.randbytes(random.randint(1, 9) * length),
            }
        message = Outgoing(
            id=f"m{len(self._messages)}", to=tuple(to), payer=random.choice(PAYERS),
            ttl_s=random.choice([30, 20 * MINUTE, MAX_TTL_S, MAX_TTL_S, MAX_TTL_S]),
            policy=random.choice([*Policy, Policy.TRUSTED_RELAY]), urgent=self.world.chance(0.1),
            group="team" if len(to) > 1 else None, **body,
        )  # fmt: skip
        self._messages.append((host, message))
        self.audit.written(message)
        host.act(lambda engine, now: engine.send(now, message, random.choice(_WALL_TIMES)))

    def _cancel(self, _):
        for host, message in self._messages[-1:]:
            host.act(lambda engine, now, message=message: engine.cancel(now, message.id))

    def _meet(self, host):
        other = self.random.choice([node for node in self.world.nodes if node is not host])
        if self._is_star and other in self.hosts[1:] and self.world.chance(0.9):
            host = self.hosts[0]
        link = self.random.choice([link for link in host.media if link in other.media])
        hops = self.random.choice([0, 0, 0, 1, 2]) if link == "lora" else 0
        self.world.note(host, "meets", other.name, link, hops)
        self.world.join(link, host, other, hops)
        if self.world.chance(0.15):
            self.world.note(host, "is not heard by", other.name)
            del self.world.hops[link, host, other]
        other.chatter()

    def _part(self, host):
        other = self.random.choice(self.world.nodes)
        self._keep_links(lambda ends: ends != {host, other})

    def _partition(self, host):
        side = {host, *self.random.sample(self.world.nodes, self.random.randint(0, 2))}
        self.world.note(host, "partitions")
        self._keep_links(lambda ends: len(ends & side) != 1)

    def _keep_links(self, is_kept):
        self.world.hops = {way: n for way, n in self.world.hops.items() if is_kept(set(way[1:]))}

    def _change_weather(self, _):
        worst = Weather(loss=0.5, repeat=0.3, delay=0.3, damage=0.1, refusal=0.2, crash=0.2)
        chances = {
            fault: self.random.uniform(0, most) * self.world.chance(0.6)
            for fault, most in vars(worst).items()
        }
        self.world.weather = Weather(**chances)

    def _crash(self, host):
        if host.engine:
            host.crash()

    def _jump_clock(self, host):
        host.jump_clock(10 ** self.random.uniform(1, 4.3))

    def _drop_link(self, host):
        link = self.random.choice(list(host.media))
        self.world.note(host, "loses a link", link)
        host.act(lambda engine, now: engine.link_down(now, link))
        self.world.timeline.after(10 ** self.random.uniform(0, 3), host.link_up, link)

    def _carry_file(self, host):
        frames = host.engine.pack_for_courier(host.now) if host.engine else []
        frames = [self.world.damage(each) if self.world.chance(0.1) else each for each in frames]
        other = self.random.choice(self.hosts)
        self.world.note(host, "sends a file", other.name)
        other.act(lambda engine, now: engine.unpack_from_courier(now, frames))

    def _misbehave(self, _):
        for rogue in self.rogues:
            rogue.misbehave()

    def _revoke(self, host):
        for rogue in self.rogues[:1]:
            host.revoke(rogue.key)

    def _ask(self, host):
        if host.engine:
            self.audit.agrees_with_record(host)
            host.engine.neighbours()
            for _, message in self._messages[-1:]:
                host.engine.routes(host.now, message)

    def _heal(self):
        """Everyone hears everyone, or only the first host. Returns which copies can now arrive."""
        world, hub, is_star = self.world, self.hosts[0], self._is_star
        world.weather, world.hops = Weather(loss=0.05), {}
        for rogue in self.rogues:
            rogue.vices = []
        for host, other in permutations(self.hosts, 2):
            if other.key not in host.cards:
                host.trust(card_of(other, self.random))
        world.note(hub, "heals as a star" if is_star else "heals")
        for one, other in combinations(self.hosts, 2):
            if not is_star or one is hub:
                world.join("lora", one, other, 0 if is_star else self.random.choice([0, 0, 1, 2]))
        return [
            copy
            for copy in self.audit.copies.values()
            if copy.message.ttl_s == MAX_TTL_S
            and facts.Cancelled not in copy.endings
            and (not is_star or copy.message.policy.allows_relays or hub.key in _ends(copy))
        ]

    def _demand_delivery(self, copies):
        while late := [copy for copy in copies if facts.Delivered not in copy.endings]:
            assert self.healed_in_s < _PATIENCE_S, f"no receipt for {late[0]}: {_why(late[0])}"
            self.world.run(5 * MINUTE)
            self.healed_in_s += 5 * MINUTE
        self.world.tally["copies due once healed"] = len(copies)

    def _demand_silence(self):
        """Once every life has run out, nothing is held, queued or waited for."""
        self._chatter_s = None
        self._keep_links(lambda ends: False)
        self.world.run(HOUR)
        for host in self.hosts:
            host.jump_clock(MAX_TTL_S + DAY)
        self.world.run(3 * HOUR)
        for host in self.hosts:
            self.audit.agrees_with_record(host)
            load = host.engine.load()
            assert not (load.own_bundles or load.relayed_bytes or load.queued_frames), load
            assert host.engine.wake_at() is None, f"{host.name} never falls idle"
            # Lapsed rows are deleted only along with another write.
            self._send(host)
            self._cancel(host)
            self.audit.check_rows_are_few(host)


def _ends(copy):
    return copy.sender.key, copy.to


def _why(copy):
    return copy.sender.engine.progress(copy.sender.now, copy.message.id)
