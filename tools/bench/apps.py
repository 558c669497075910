"""What micro-apps cost: the time to draw one, the frames to send one, and wakes while idle."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from ... import microapps
from ...daemon.apps.library import library
from ...providers.contract.links import Measured
from . import Bench, Figure
from .process import cpu_ms
from .world import Node, World

_RECORDS = 10_000
_DAY_S = 86_400
_SURFACES = [surface for surface in microapps.SURFACES if surface != "eink"]
_ROWS: dict[str, tuple[str, Callable[[int], str]]] = {
    "inventory": ("item,quantity,minimum", lambda n: f"Item {n * 7919 % 10007},{n % 90},10"),
    "ics-309": (
        "incident,period,net,operator,from,to,summary",
        lambda n: f"Flood,Day 1,County,Ana,Shelter {n % 9},EOC,Message number {n}",
    ),
}


async def measure(bench: Bench) -> list[Figure]:
    figures: list[Figure] = []
    for part in (_drawing, travelling, idling):
        figures += part(bench.folder)
    return figures


def _drawing(folder: Path) -> Iterator[Figure]:
    world = World(folder / "drawing")
    hub = world.node("Hub")
    boxes = [microapps.Sandbox(microapps.load(text, n)).fill() for n, text in library().items()]

    def draw(box: microapps.Sandbox, surface: str) -> str:
        return microapps.render(box.view(), surface)

    slowest = max(cpu_ms(partial(draw, box, surface)) for box in boxes for surface in _SURFACES)
    yield Figure("a view, slowest library app and text surface", slowest, "ms", at_most=10)
    slowest = max(cpu_ms(partial(draw, box, "eink")) for box in boxes)
    yield Figure("a view on e-ink, slowest library app", slowest, "ms", at_most=10)
    for name, (heading, row) in _ROWS.items():
        hub.call("app.install", name=name, inputs={})
        hub.call("app.import", name=name, csv="\n".join([heading, *map(row, range(_RECORDS))]))
        if name == "ics-309":
            period = {"incident": "Flood", "period": "Day 1", "net": "County", "operator": "Ana"}
            hub.call("app.press", name=name, button="open", values=period)
        views = (partial(hub.call, "app.view", name=name, surface=s) for s in microapps.SURFACES)
        title = f"{name} with {_RECORDS:,} records"
        yield Figure(f"{title}: slowest surface", max(map(cpu_ms, views)), "ms", at_most=100)
        restart = cpu_ms(hub.power_cut, runs=1)
        restart += cpu_ms(partial(hub.call, "app.view", name=name), runs=1)
        yield Figure(f"{title}: a restart and the first view", restart, "ms")
        hub.call("app.remove", name=name)
    world.stop()


def travelling(folder: Path) -> list[Figure]:
    """Counts every frame that the sender transmits, until the other node has it."""
    world = World(folder / "travelling")
    ana, base = world.team("Ana", "Base")
    world.meet(ana, base)

    def frames(operation: str, **params: object) -> int:
        before = len(world.aired)
        ana.call(operation, **params)
        world.run(3600)
        return sum(sender is ana for _, sender, _ in world.aired[before:])

    frames("step.run", action="message.send", args={"to": "Base", "text": "We have met."})
    counts = [frames("app.share", name=name, to="Base") for name in library()]
    assert len(base.call("app.offers")) == len(counts), "an app did not arrive"
    ana.call("app.install", name="check-in", inputs={"team": "Base"})
    base.call("app.install", name="check-in", inputs={"team": "Ana"})
    check_in = frames("app.press", name="check-in", button="ok", values={"note": "At the ford"})
    assert "At the ford" in base.call("app.view", name="check-in"), "the check-in did not arrive"
    world.stop()
    return [
        Figure("sharing the median library app", median(counts), "frames", at_most=6),
        Figure("sharing the largest library app", max(counts), "frames"),
        Figure("a check-in with a note", check_in, "frames", at_most=1),
    ]


def idling(folder: Path) -> list[Figure]:
    """`node-health` is apart, since its job is to report each morning."""
    world = World(folder / "idling")
    bare, hub, reporter = nodes = [world.node(name) for name in ("Bare", "Hub", "Reporter")]
    for node in nodes:
        node.call("sensor.add", name="tank", source="radio", field="distance")
        node.call("sensor.add", name="gps", source="radio", field="position")
    quiet = {name: text for name, text in library().items() if name != "node-health"}
    for n, (name, text) in enumerate(islice(cycle(quiet.items()), 20)):
        _install(hub, text.replace(f"name: {name}", f"name: {name}-{n}", 1))
    _install(reporter, library()["node-health"])
    assert len(hub.call("app.list")) == 20
    for node in nodes:
        node.hear(Measured(None, {"distance": 50}))
    world.run(_DAY_S)
    before = [node.turns for node in nodes]
    world.run(7 * _DAY_S)
    wakes = {node: node.turns - turns for node, turns in zip(nodes, before, strict=True)}
    world.stop()
    return [
        Figure("wakes that twenty apps add in a week", wakes[hub] - wakes[bare], "", at_most=0),
        Figure("wakes for a daily report in a week", wakes[reporter] - wakes[bare], ""),
    ]


def _install(node: Node, source: str) -> None:
    inputs = microapps.load(source, "app").manifest.inputs
    sensor = "gps" if "latitude" in source else "tank"
    sensors = {name: sensor for name, field in inputs.items() if field.type == "sensor"}
    node.call("app.install", name="app", source=source, inputs=sensors)
