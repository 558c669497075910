"""An honest node: the real engine on a host whose power, disk and clock are all unreliable."""

from bisect import bisect
from collections import defaultdict

from tests.mesh.helpers import HOUR, LoRa, Wire, write_rows
from waypost.mesh import Allowance, Engine, LinkKind, Packet, rows_in

LINKS = {"lora": LinkKind.RADIO, "lan": LinkKind.LAN, "broker": LinkKind.BROKER}
_LEDGER_S = HOUR + 120


class Host:
    def __init__(self, world, audit, identity, radio, settings, links, hourly_budgets_s):
        self.world, self.audit, self.identity, self.radio = world, audit, identity, radio
        self.name, self.key, self.settings = settings.name, identity.key, settings
        self.media = {
            link: LoRa(radio, world.modem, world.duty_cycle) if link == "lora" else Wire(radio)
            for link in links
        }
        self.hourly_budgets_s = hourly_budgets_s
        self.cards, self.revoked = {}, []
        self.rows, self.engine = {}, None
        self._hints, self._stale_hints = {}, {}
        self._ledger = defaultdict(list)
        """(at, seconds) for each link and account."""
        self._saved_at = self._floor = world.random.choice([0.0, 1e3, 3e8])
        self._offset_s = 0.0
        self._wake_at = None

    @property
    def now(self):
        return max(self._floor, self.world.timeline.now_s + self._offset_s)

    def boot(self):
        """The node clock goes on from its last write, since downtime is unknown."""
        if self.engine:
            return
        self._floor, self._offset_s = self._saved_at, self._saved_at - self.world.timeline.now_s
        self.world.note(self, "boots")
        rows = rows_in(self.rows | self._hints)
        self.engine = Engine(self.identity, self.world.random.randbytes, rows, self.settings)
        for card in self.cards.values():
            self.engine.add_contact(card)
        self.audit.booted(self)
        for key in self.revoked:
            self.engine.revoke(self.now, key)
        for link in self.media:
            self.link_up(link)

    def crash(self, how="between writes"):
        """Each hint may be left as it is, as it once was, or not at all."""
        world = self.world
        world.note(self, f"crashes {how}")
        self.engine = self._wake_at = None
        risk = world.random.choice([0, 0.3, 1])
        for key, stale in self._stale_hints.items():
            if world.chance(risk):
                write_rows(self._hints, {key: world.random.choice([stale, None])})
        world.timeline.after(10 ** world.random.uniform(0, 3), self.boot)

    def jump_clock(self, by_s):
        self.world.note(self, "clock jumps", by_s)
        self._offset_s += by_s
        self._wake_at = None
        self.act(lambda engine, now: None)

    def trust(self, card):
        self.cards[card.key] = card
        self.act(lambda engine, now: engine.add_contact(card))

    def revoke(self, key):
        self.cards.pop(key, None)
        self.revoked.append(key)
        self.act(lambda engine, now: engine.revoke(now, key))

    def link_up(self, link):
        recent = self._recent(link, _LEDGER_S)
        self.act(
            lambda engine, now: engine.link_up(now, link, self.media[link], recent, LINKS[link])
        )

    def chatter(self):
        """The radio goes on without its daemon."""
        self.world.carry(self, "lora", Packet(None, None, 3), 0.5)

    def hear(self, link, heard):
        if self.engine:
            self.engine.hear(self.now, link, heard)
            self._poll()

    def act(self, call):
        if self.engine:
            call(self.engine, self.now)
            self._poll()

    def get(self, account):
        """As the engine's `Allowances`."""
        if (budget_s := self.hourly_budgets_s.get(account)) is None:
            return None
        spent = self._recent(account, HOUR)
        more_at = spent[0][0] + HOUR if spent else None
        return Allowance(budget_s - sum(seconds for _, seconds in spent), more_at)

    def _recent(self, name, span_s):
        ledger, now = self._ledger[name], self.now
        return ledger[bisect(ledger, now, key=lambda each: each[0] + span_s) :]

    def _poll(self):
        world, output = self.world, self.engine.poll(self.now, self)
        self.audit.polled(self, output)
        # Promises are where a crash hurts, so they get most of them.
        risk = world.weather.crash * (1 if output.facts else 0.1 * bool(output.transmissions))
        if risk and world.chance(risk):
            return self.crash("before a commit")
        self._commit(output)
        if risk and world.chance(risk):
            return self.crash("after a commit")
        for transmission in output.transmissions:
            self._transmit(transmission)
        if (wake_at := self.engine.wake_at()) != self._wake_at:
            self._wake_at = wake_at
            if wake_at is not None:
                world.timeline.at(wake_at - self._offset_s, self._wake, wake_at, self._offset_s)
        return None

    def _wake(self, wake_at, offset_s):
        if (wake_at, offset_s) == (self._wake_at, self._offset_s):
            self._floor, self._wake_at = max(self._floor, wake_at), None
            self._poll()

    def _commit(self, output):
        if output.facts or output.transmissions:
            self._saved_at = self.now
        for fact in output.facts:
            write_rows(self.rows, fact.writes)
            self.audit.committed(self, fact)
        for key, value in output.hints.items():
            self._stale_hints[key] = self._hints.get(key, value)
        write_rows(self._hints, output.hints)
        for each in output.transmissions:
            self.audit.spent(self, each)
            for name, seconds in ({each.link: each.airtime_s} | dict(each.charges)).items():
                if seconds:
                    self._ledger[name].append((self.now, seconds))

    def _transmit(self, transmission):
        world, packet = self.world, transmission.packet
        if world.chance(world.weather.refusal):
            world.note(self, "has a packet refused")
            self.engine.refused(self.now, transmission)
        else:
            world.carry(self, transmission.link, packet, transmission.airtime_s)
