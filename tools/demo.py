"""Plays Waypost's main job on three real daemons, narrated from their own records."""

import shlex
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NoReturn

import click
import trio

from ..mesh.text import pack
from ..providers.contract.errors import Refusal
from .cli.output import plain, say
from .radios.playground import Playground
from .stage import Daemon, Stage, until

_NEWS = "the north gate is open"
_PATIENCE_S = 120
_CHATTER_S = 30
_NEWS_EVERY_S = 0.5
_TOUR = """\
  meet ana hilltop     Hilltop takes custody
  part ana
  meet hilltop maya    Maya gets it, but Ana has no proof yet
  part maya
  meet ana hilltop     the receipt comes back
  Also: off NAME, on NAME, loss 0.2, show, quit
"""
_UNTOLD = {
    "budget.spent",
    "step.started",
    "grant.given",
    "contact.set",
    "app.stored",
    "budget.settled",
    "job.changed",
}


class Demo:
    def __init__(self, stage: Stage, ana: Daemon, hilltop: Daemon, maya: Daemon) -> None:
        self._stage = stage
        self._ana, self._hilltop, self._maya = ana, hilltop, maya
        self._told: dict[Daemon, int] = {}

    @classmethod
    async def begin(cls, stage: Stage, consoles: bool = False) -> "Demo":
        _scene("Ana, Maya and a relay called Hilltop start their daemons and swap cards.")
        click.echo("  The radios are virtual, and so are the strangers around each of them.")
        click.echo("  The three are out of each other's range. All else is the real thing.")
        http = "127.0.0.1:0" if consoles else None
        demo = cls(stage, *await stage.team("Ana", "Hilltop", "Maya", http=http))
        await demo._catch_up()
        return demo

    async def play_mail(self) -> None:
        _scene("Ana writes to Maya, who is out of range.")
        await self._type(self._ana, "send", "Maya", _NEWS)
        await self._carry()

    async def play_app(self) -> None:
        ana, maya = self._ana, self._maya
        _scene("Ana installs the check-in app. It gets only the authority that it shows.")
        await self._type(ana, "app", "install", "check-in", "team=Maya", "--yes")
        _scene("She is near Maya now, and sends her the app by radio. It waits for Maya's review.")
        self._stage.meet(ana, maya)
        await self._type(ana, "app", "share", "check-in", "Maya")
        with _patience():
            [offer] = await until(partial(maya.call, "app.offers"))
        await self._type(maya, "app", "install", offer["id"], "team=Ana", "--yes")
        await self._catch_up()

        async def on_board() -> bool:
            return bool((await maya.call("app.list"))[0]["records"]["people"])

        _scene("Ana presses OK. The record passes the same gate, and reaches Maya's board.")
        await self._type(ana, "app", "press", "check-in", "ok", "note=At the ford")
        await self._watch(until, on_board)
        await self._type(maya, "app", "view", "check-in")
        with _patience():
            await until(partial(_is_settled, ana))
        self._stage.part(ana, maya)
        await self._catch_up()

    async def play_agent(self, model: Path) -> None:
        ana = self._ana
        await ana.call("model.use", path=str(model))
        _scene("Ana asks in plain words. The model may only propose. (It takes a moment to load.)")
        await self._type(ana, "ask", f"Let Maya know {_NEWS}")
        held = await ana.call("step.held")
        if not held:
            raise Refusal("no_proposal", "the model proposed no message; try a larger one")
        await self._type(ana, "approve", held[0]["id"])
        _scene("An approval works once.")
        await self._type(ana, "approve", held[0]["id"])
        await self._carry()

    async def end(self) -> None:
        _scene("Each record is a hash chain, and all three still verify.")
        for daemon in self._stage.daemons:
            await self._type(daemon, "record", "verify")

    async def stay(self) -> None:
        """Hands the radios to the newcomer, until `quit`."""
        _scene("Your turn. Each link opens one node's console, once, within ten minutes.")
        for daemon in self._stage.daemons:
            click.echo(f"  {daemon.name:<8} {(await daemon.call('console.link'))['url']}")
        click.echo(f"  For another: waypost --home {shlex.quote(str(self._ana.home.path))} console")
        _scene("Write to Maya in Ana's console. Then type these here, and watch it travel:")
        click.echo(_TOUR)
        playground = Playground(self._stage.radios)
        for radio in self._stage.radios:
            radio.chatter(_CHATTER_S)
        _show_range(playground)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._keep_telling)
            await playground.obey_stdin(_show_range, lambda cause: say(f"  {cause}"))
            nursery.cancel_scope.cancel()

    async def _keep_telling(self) -> NoReturn:
        while True:
            await self._tell_news()
            await trio.sleep(_NEWS_EVERY_S)

    async def _carry(self) -> None:
        ana, hilltop, maya = self._ana, self._hilltop, self._maya
        message = (await ana.call("mail.outbox", limit=1))[0]["id"]
        letters = len(await maya.texts())

        _scene("Ana passes Hilltop, which takes custody of bytes that it cannot read.")
        self._stage.meet(ana, hilltop)
        await self._watch(ana.reaches, message, "relay_custody")
        self._stage.part(ana, hilltop)
        on_air = sum(_is_readable(each.packet.payload) for each in self._stage.radios.log)
        on_disk = sum(
            _is_readable(path.read_bytes()) for path in hilltop.home.path.glob("record.*")
        )
        click.echo(f"  The text stands in {on_air} packets and in {on_disk} of Hilltop's files.")

        _scene("Hilltop loses power (kill -9), and starts again.")
        await hilltop.kill()
        await hilltop.start()
        await hilltop.links_are("up")

        _scene("Maya comes within Hilltop's range.")

        async def handed_over() -> bool:
            carrying = (await hilltop.call("status"))["mail"]["relayed_bundles"]
            return not carrying and len(await maya.texts()) > letters

        self._stage.meet(hilltop, maya)
        await self._watch(until, handed_over)
        self._stage.part(hilltop, maya)
        await self._type(maya, "inbox", "--limit", "1")

        _scene("Ana has no proof yet, so her node claims none.")
        await self._type(ana, "trace", message)

        _scene("Ana passes Hilltop again, and Maya's receipt reaches her.")
        self._stage.meet(hilltop, ana)
        await self._watch(ana.reaches, message, "delivered")
        self._stage.part(hilltop, ana)
        await self._type(ana, "outbox", "--limit", "1")

    async def _catch_up(self) -> None:
        """Leaves untold all that has happened so far."""
        for daemon in self._stage.daemons:
            self._told[daemon] = (await daemon.call("record.verify"))["events"]

    async def _type(self, daemon: Daemon, *words: str) -> None:
        click.secho(f"  {daemon.name}$ waypost {shlex.join(words)}", fg="cyan")
        done = await daemon.cli(*words)
        for line in (done.stdout + done.stderr).decode().splitlines():
            click.echo(f"    {line}".rstrip())

    async def _watch(self, wait: Callable[..., Awaitable[object]], *args: object) -> None:
        """Waits for something to happen, then tells what the records gained meanwhile."""
        with _patience():
            await wait(*args)
        await self._tell_news()

    async def _tell_news(self) -> None:
        news = []
        for daemon, told in self._told.items():
            for event in (await daemon.call("events.read", after=told, limit=500))["events"]:
                self._told[daemon] = event["seq"]
                if event["kind"] not in _UNTOLD:
                    news.append((event["time"], f"{daemon.name}'s record", event["text"]))
        for _, source, text in sorted(news, key=lambda item: item[0]):
            click.secho(f"  {source:<16} | {plain(text)}", dim=True)


def _show_range(playground: Playground) -> None:
    for radio in playground.state():
        hears = " and ".join(radio["hears"]) or "only strangers"
        click.secho(f"  {radio['name']} {f'hears {hears}' if radio['on'] else 'is off'}", fg="cyan")


async def _is_settled(daemon: Daemon) -> bool:
    return not (await daemon.call("status"))["mail"]["own_bundles"]


def _is_readable(data: bytes) -> bool:
    return _NEWS.encode() in data or pack(_NEWS)[1] in data


def _scene(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


@contextmanager
def _patience() -> Iterator[None]:
    with trio.move_on_after(_PATIENCE_S) as scope:
        yield
    if scope.cancelled_caught:
        raise Refusal("timeout", f"the demo got no further in {_PATIENCE_S} s, which is a bug")
