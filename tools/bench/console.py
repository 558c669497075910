"""What the console weighs, how its pages answer with a long record, and what it costs unwatched."""

from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from json import dumps
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from ...daemon.core import Core
from ...daemon.mail.inbox import Letter
from ...daemon.mail.service import Mail
from ...mesh import Identity
from ..companion import Client
from ..stage import open_stage
from . import Bench, Figure
from .process import median_ms, resident_mib, wakes_a_second
from .rpc import EVENTS, busy_hub

Call = tuple[str, dict[str, object]]

_CONTACTS = 30
_APP_PAGE = "app/check-in"


def _plain(methods: str) -> list[Call]:
    return [(method, {}) for method in methods.split()]


def pages(step: str) -> dict[str, list[Call]]:
    """What each page asks, by its address. A test in a browser holds this to the truth."""
    frame = _plain("hello status emergency.list")
    frame.append(("conversation.list", {"limit": 51}))
    own: dict[str, list[Call]] = {
        "mail": [],
        "mail/Maya": [("conversation.read", {"name": "Maya", "limit": 30})],
        f"step/{step}": [("trace", {"id": step})],
        "people": _plain("contact.list group.list team.status guest.list guest.radios"),
        "agent": [("step.held", {}), ("job.list", {"limit": 20})],
        "apps": _plain("app.list app.offers app.titles"),
        _APP_PAGE: [
            ("app.view", {"name": "check-in", "surface": "html"}),
            *_plain("app.list contact.list group.list"),
        ],
        "mesh": _plain("clock.show mesh.show mesh.carriers notify.status"),
        "budgets": _plain("budget budget.history limit.list"),
        "access": _plain("grant.list token.list"),
        "record": [("record.search", {"words": "", "limit": 30, "kind": "-budget.spent"})],
        "record/zebra": [("record.search", {"words": "zebra", "limit": 30, "kind": ""})],
        "help": _plain("contact.list group.list"),
    }
    return {address: frame + calls for address, calls in own.items()}


async def measure(bench: Bench) -> list[Figure]:
    async with open_stage(bench.folder) as stage:
        hub, url, phone = await busy_hub(stage, _add_people)
        asked = pages((await hub.call("mail.outbox", limit=1))[0]["id"])
        first_bytes = _file_bytes(url) + _load(phone, asked["mail"])

        def wait(address: str) -> Figure:
            wait_ms = median_ms(partial(_load, phone, asked[address]))
            return Figure(f"#/{address}, {EVENTS} events", wait_ms, "ms", at_most=100)

        figures = [
            Figure("the first page, with every file", first_bytes / 1000, "kB", at_most=150),
            *(wait(address) for address in asked if address != _APP_PAGE),
            Figure("wakes once nobody looks", await wakes_a_second(hub), "/s", at_most=0.2),
            Figure("memory after those pages", resident_mib(hub), "MiB", at_most=85),
        ]
        await hub.call("app.install", name="check-in", inputs={})
        return [
            *figures,
            wait(_APP_PAGE),
            Figure("memory with that app, which reads mail", resident_mib(hub), "MiB", at_most=85),
        ]


def _add_people(core: Core) -> None:
    for number in range(1, _CONTACTS):
        card = Identity(bytes([number]) * 32).card(f"Walker {number}", None)
        letter = Letter("mail", "we are at the ford", core[Mail].book.add(str(card)).key)
        core[Mail].inbox.add(letter, core.record.length)
    core[Mail].book.change_group("Crew", ("Maya", "Walker 1"), ())


def _file_bytes(url: str) -> int:
    folder = Path(str(files("waypost.daemon.serve.web") / "static"))
    names = [str(path.relative_to(folder)) for path in folder.rglob("*.*")]
    opener, total = build_opener(ProxyHandler({})), 0
    for name in [*names, "app.css"]:
        with opener.open(f"{url}/console/{name}") as response:
            total += len(response.headers.as_bytes()) + len(response.read())
    return total


def _load(phone: Client, calls: Sequence[Call]) -> int:
    """One call after another, though a browser makes most at once. Returns the answers' bytes."""
    return sum(len(dumps(phone.call(method, **params))) for method, params in calls)
