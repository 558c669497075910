"""A solar hub through seven dark days, with its energy budgets and without them.

The cores, the ledger, the mail and the battery's sensor are real. The panel, the battery and the
model's thinking are simulated. The battery is drained by the same profiles that the ledger
estimates from, so this tests what the budgets do, and not whether the profiles are right.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from ...daemon.core import Core
from ...daemon.kernel.authority import DAY_S, HOUR_S
from ...daemon.sensors.energy import Work
from ...daemon.sensors.service import Sensing
from ...mesh import Heard
from ...profiles.power import boards, chemistries, hosts
from ...providers.contract.links import Measured
from . import Bench, Figure
from .world import Node, World

HOST, BOARD = "pi-4", "heltec-v3"
# 12.8 V and 24 Ah, full on the first night. It is chosen to be a size at which budgets decide the
# outcome; the benchmark also reports how narrow that range is.
BATTERY_WH, CHEMISTRY, CELLS = 307.0, "lifepo4", 4
# What a 100 W panel yields under winter cloud, after the charger's losses. Assumed, not recorded.
HARVEST_WH = (75, 60, 45, 40, 45, 55, 60)
# Neighbours ask the agent something every two minutes, from 07:00 to 23:00, and each answer takes
# all the cores for half a minute. That is heavy use; with no model, budgets have little to save.
QUESTIONS_A_STEP, THINKING_S, WAKING_HOURS = 5, 30.0, range(7, 23)
MODEL_J_A_DAY = 15_000

_STEP_S = 600.0
_LETTER_EVERY_S = 2 * HOUR_S
_CALL_FOR_HELP_AT = 6 * DAY_S + 6.5 * HOUR_S  # Before the last dawn.
_RESTARTS_AT_SHARE = 0.05  # The charger's low-voltage cut-out.
_SUNRISE_H, _DAYLIGHT_H = 8, 8

_WITH_BUDGETS = {"joules_a_day": {"model": MODEL_J_A_DAY}}
_WITHOUT = {"pause_below": {"model": 0, "background": 0, "relay": 0, "mail": 0}}


@dataclass
class Outcome:
    dark_h: float = 0.0
    lowest_percent: float = 100.0
    letters: int = 0
    """The hub's own, sent and received, whether or not it was running."""
    prompt_letters: int = 0
    """Those that had arrived when the next were written."""
    relayed: int = 0
    answers: int = 0
    help_called: bool = False
    drawn_j: Counter[str] = field(default_factory=Counter)
    pauses: list[str] = field(default_factory=list)


class Week:
    """Ana and Ben can each hear the hub, and not each other."""

    def __init__(self, folder: Path, budgets: bool, battery_wh: float = BATTERY_WH) -> None:
        self.outcome = Outcome()
        self._world = world = World(Path(mkdtemp(dir=folder)))
        self._host, self._board = hosts()[HOST], boards()[BOARD]
        self._charge_j = self._capacity_j = battery_wh * HOUR_S
        energy = {"host": HOST, "board": BOARD, **(_WITH_BUDGETS if budgets else _WITHOUT)}
        self._hub = hub = world.node("Hub", energy=energy)
        self._ana, self._ben = ana, ben = world.node("Ana"), world.node("Ben")
        for node in world.nodes:
            node.trust(*(other for other in world.nodes if other is not node))
        world.meet(hub, ana)
        world.meet(hub, ben)
        battery = {"battery": CHEMISTRY, "cells": CELLS, "capacity_wh": battery_wh}
        hub.call("sensor.add", name="pack", source="radio", field="ch1_voltage", **battery)
        self._awaited: list[tuple[Node, str]] = []

    def run(self) -> Outcome:
        for step in range(int(len(HARVEST_WH) * DAY_S / _STEP_S)):
            self._live(step * _STEP_S)
        self._count_letters()
        self.outcome.relayed = len(self._ben.texts())
        self.outcome.help_called = bool(self._ana.call("emergency.list"))
        if not self._hub.core:
            self._hub.boot()
        events = self._hub.do(lambda core: core.record.stream("energy"))
        self.outcome.pauses = [each.data["work"] for each in events if each.kind == "energy.paused"]
        self._world.stop()
        return self.outcome

    def _live(self, at: float) -> None:
        hub, world = self._hub, self._world
        turns, answers = hub.turns, self.outcome.answers
        world.aired.clear()
        if hub.core:
            hub.hear(Measured(None, {"ch1_voltage": self._volts()}))
            if at % DAY_S // HOUR_S in WAKING_HOURS:
                hub.do(self._answer_questions)
            if at == _CALL_FOR_HELP_AT:
                hub.act("emergency.call", text="the roof has come down", to="Ana")
            if at % HOUR_S == 0:  # Radios send their positions by themselves.
                for other in (self._ana, self._ben):
                    hub.hear(Heard(other.number, 0))
                    other.hear(Heard(hub.number, 0))
        if at % _LETTER_EVERY_S == 0:
            self._write_letters(f"all well here at hour {at / HOUR_S:.0f}")
        world.run(at + _STEP_S - world.now)
        sent_s = sum(frame.airtime_s for _, sender, frame in world.aired if sender is hub)
        thinking_s = (self.outcome.answers - answers) * THINKING_S
        drawn_j = {
            "idling": (self._host.idle_w + self._board.listen_w) * _STEP_S * bool(hub.core),
            "the model": (self._host.busy_w - self._host.idle_w) * thinking_s,
            "sending": self._board.sending_w * sent_s,
            "wakes": self._host.wake_j * (hub.turns - turns),
        }
        self.outcome.drawn_j.update(drawn_j)
        self._settle(_harvest_j(at) - sum(drawn_j.values()))

    def _answer_questions(self, core: Core) -> None:
        for _question in range(QUESTIONS_A_STEP * (not core[Sensing].energy.paused(Work.MODEL))):
            core[Sensing].energy.charge_cpu(Work.MODEL, THINKING_S * self._host.cores)
            self.outcome.answers += 1

    def _write_letters(self, text: str) -> None:
        self._count_letters()
        self._awaited = [(self._hub, text), (self._ana, text)]
        self._ana.send("Hub", text)
        self._ana.send("Ben", text)
        if self._hub.core:
            self._hub.send("Ana", text)

    def _count_letters(self) -> None:
        self.outcome.letters += len(self._awaited)
        self.outcome.prompt_letters += sum(
            bool(node.core) and text in node.texts() for node, text in self._awaited
        )

    def _settle(self, gained_j: float) -> None:
        self._charge_j = max(0.0, min(self._capacity_j, self._charge_j + gained_j))
        share = self._charge_j / self._capacity_j
        self.outcome.lowest_percent = min(self.outcome.lowest_percent, 100 * share)
        if not self._hub.core:
            self.outcome.dark_h += _STEP_S / HOUR_S
            if share >= _RESTARTS_AT_SHARE:
                self._hub.boot()
        elif not share:
            self._hub.stop()

    def _volts(self) -> float:
        curve = chemistries()[CHEMISTRY].cell_mv
        place = self._charge_j / self._capacity_j * (len(curve) - 1)
        step = min(int(place), len(curve) - 2)
        return CELLS * (curve[step] + (place - step) * (curve[step + 1] - curve[step])) / 1000


def _harvest_j(at: float) -> float:
    """In the step that starts then. Each day's light follows half a sine."""
    day, start_s = divmod(at, DAY_S)

    def share_by(seconds: float) -> float:
        progress = min(1.0, max(0.0, (seconds / HOUR_S - _SUNRISE_H) / _DAYLIGHT_H))
        return (1 - math.cos(math.pi * progress)) / 2

    return HARVEST_WH[int(day)] * HOUR_S * (share_by(start_s + _STEP_S) - share_by(start_s))


def _smallest_battery_wh(folder: Path, budgets: bool) -> float:
    """That never runs empty, to within 8 Wh."""
    dies, lasts = 192.0, 448.0
    while lasts - dies > 8:
        middle = (dies + lasts) / 2
        dies, lasts = (
            (middle, lasts) if Week(folder, budgets, middle).run().dark_h else (dies, middle)
        )
    return lasts


async def measure(bench: Bench) -> list[Figure]:
    figures = []
    for budgets, label in ((True, "with budgets"), (False, "without")):
        week = Week(bench.folder, budgets).run()
        total_j = sum(week.drawn_j.values())
        rows: list[tuple[str, float, str, dict[str, Any]]] = [
            ("time with no power", week.dark_h, "h", {"at_most": 0}),
            ("lowest charge", week.lowest_percent, "%", {}),
            (f"of {week.letters} own letters, there within 2 h", week.prompt_letters, "", {}),
            ("call for help on the last night", week.help_called, "heard", {"at_least": 1}),
            ("letters carried for others", week.relayed, "", {}),
            ("questions answered", week.answers, "", {}),
            *((f"drawn by {use}", 100 * j / total_j, "%", {}) for use, j in week.drawn_j.items()),
            ("smallest battery that lasts", _smallest_battery_wh(bench.folder, budgets), "Wh", {}),
        ]
        figures += [
            Figure(f"{label}: {name}", float(value), unit, **(target if budgets else {}))
            for name, value, unit, target in rows
        ]
    return figures
