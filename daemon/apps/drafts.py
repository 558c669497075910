"""What a model is shown to draft an app, and the source that its answer stands for."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from ... import microapps
from ...microapps.drafting.bundled import BUNDLED, Bundled
from ...microapps.drafting.corrections import corrected
from ...microapps.drafting.edits import EDITS
from ...microapps.drafting.omissions import left_out
from ...microapps.drafting.plain_apps import PLAIN_APPS
from ...microapps.drafting.request import Data, Draft, Request, Sensor, question
from ...microapps.drafting.sensor_apps import sensor_apps
from ...microapps.drafting.tools import SENSOR, Block
from ...providers.contract.errors import Failure, Refusal
from ...providers.contract.models import CONTACT, Call, Prompt
from ..core import Core
from ..mail.service import Mail
from ..sensors.definition import Kind, sensor_key
from ..sensors.service import Sensing
from .installed import App
from .library import library
from .service import Apps

_CANNOT = (
    "I cannot draft that. I can draft an alarm on a sensor of `waypost sensor list`, "
    "a report or message on a schedule, an "
    "answer to a keyword, mail forwarding, a chart, a log, a button, or an app from the library."
)


class Proposal(NamedTuple):
    source: str
    inputs: dict[str, str]
    left_out: Sequence[str]
    is_bundled: bool = False


class Drafter:
    """Turns a request, and the model's choice of a block, into an app's source."""

    def __init__(self, core: Core) -> None:
        self._record, self._apps, self._contacts = core.record, core[Apps], core[Mail].book.names()
        self._sensors = {
            each.name: Sensor(each.key, each.unit, each.kind is Kind.NUMBER)
            for each in core[Sensing].sensors
            if each.kind is not Kind.POSITION
        }

    def prompt(self, text: str) -> Prompt:
        request = Request(text, self._sensors, self._contacts)
        entities = {CONTACT: request.people, SENSOR: request.named_sensors}
        return Prompt(text, [block.tool for block in _offered(request)], entities)

    def proposal(self, text: str, call: Call | None, app: str | None = None) -> Proposal:
        """Changes nothing. Raises `Refusal`, which for an ambiguity is a question."""
        request = Request(text, self._sensors, self._contacts)
        blocks = {block.tool.name: block for block in _offered(request)}
        if call is None or call.tool not in blocks:
            raise Refusal(Failure.MISSING_PROVIDER, _CANNOT)
        call = corrected(call, request)
        block = blocks[call.tool]
        args = block.arguments(call, request)
        omitted = left_out(request, args)
        if block in EDITS:
            candidates = [self._apps.get(app)] if app else self._meant(text)
            return _written(self._edited(block, request, args, candidates), omitted)
        if app:
            raise question(f"what to change in {app}: a limit, a time, its words or who is told")
        if "to" in args and re.search(
            r"(?i)\b(me and|and me)\b", text.replace(args.get("text", ""), "")
        ):
            raise question("one contact or group; you can then have it tell another too")
        made = block.build(request, **args)
        if isinstance(made, Bundled):
            return Proposal(library()[made.name], made.inputs, omitted, is_bundled=True)
        made.data["name"] = next(self._free_names(made.data["name"]))
        return _written(made, omitted)

    def _free_names(self, name: str) -> Iterator[str]:
        """A new app must never replace an installed one."""
        names = (f"{name}-{n}" if n > 1 else name for n in count(1))
        return (each for each in names if each not in self._apps.installed.stores)

    def _meant(self, text: str) -> list[App]:
        """The apps that it names, or else whose sensor it names, or else all; the latest first."""
        rows = self._record.rows("SELECT name FROM apps ORDER BY rowid DESC")
        apps, words = [self._apps.get(row["name"]) for row in rows], sensor_key(text)

        def is_said(*names: str) -> bool:
            return any(
                re.search(rf"(?<![^\W_]){re.escape(sensor_key(name))}(?![^\W_])", words)
                for name in names
            )

        named = [app for app in apps if is_said(app.name, app.code.title)]
        said = {f"sensors.{s.key}" for name, s in self._sensors.items() if is_said(name)}
        reading = [app for app in apps if said & {use.query for use in app.authority.queries}]
        return named or reading or apps

    def _edited(self, block: Block, request: Request, args: Data, apps: Sequence[App]) -> Draft:
        for app in apps:
            draft = Draft(app.manifest.to_data(), self._apps.reviewer.typed_inputs(app))
            if block.build(request, draft, **args):
                return draft
        raise question(
            "all that the app should do, since none that is installed has that to change"
        )


def _offered(request: Request) -> list[Block]:
    """Always one of two sets, since the model is slow to read a new set and caches few."""
    new = sensor_apps(request) if request.named_sensors else (*PLAIN_APPS, *BUNDLED)
    return [*new, *EDITS]


def _written(draft: Draft, omitted: Sequence[str]) -> Proposal:
    return Proposal(microapps.to_yaml(draft.manifest), draft.inputs, omitted)
