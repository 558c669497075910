"""What a model is shown to draft an app, and the source that its answer stands for."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from ... import microapps
from ...microapps.drafting.edits import EDITS
from ...microapps.drafting.new_apps import NEW_APPS
from ...microapps.drafting.request import ME, Bundled, Draft, Request, Sensor, question
from ...microapps.drafting.tools import SENSOR, Block
from ...providers.contract.errors import Failure, Refusal
from ...providers.contract.models import CONTACT, Call, Prompt
from ..record import Record
from ..sensors import Sensors
from ..sensors.definition import Kind, sensor_key
from .installed import App
from .library import library
from .service import Apps

_BLOCKS = {block.tool.name: block for block in (*NEW_APPS, *EDITS)}
_CANNOT = (
    "I cannot draft that. I can draft an alarm on a sensor, a report or message on a schedule, an "
    "answer to a keyword, mail forwarding, a chart, a log, a button, or an app from the library."
)


class Proposal(NamedTuple):
    source: str
    inputs: dict[str, str]
    is_bundled: bool = False


class Drafter:
    def __init__(self, record: Record, apps: Apps, sensors: Sensors) -> None:
        self._record = record
        self._apps = apps
        self._sensors = {
            each.name: Sensor(each.key, each.unit, each.kind is Kind.NUMBER)
            for each in sensors
            if each.kind is not Kind.POSITION
        }

    def prompt(self, text: str, contacts: Sequence[str]) -> Prompt:
        """The tools are the same on every node, so the model reads them only once."""
        entities = {CONTACT: [*dict.fromkeys([*contacts, ME])], SENSOR: [*self._sensors]}
        return Prompt(text, [block.tool for block in _BLOCKS.values()], entities)

    def proposal(self, text: str, call: Call | None, app: str | None = None) -> Proposal:
        """Changes nothing. Raises `Refusal`, which for an ambiguity is a question."""
        if call is None or call.tool not in _BLOCKS:
            raise Refusal(Failure.MISSING_PROVIDER, _CANNOT)
        block, request = _BLOCKS[call.tool], Request(text, self._sensors)
        block.require(call)
        if block in EDITS:
            candidates = [self._apps.get(app)] if app else self._meant(text)
            return _written(self._edited(block, request, call, candidates))
        if app:
            raise question(f"what to change in {app}: a limit, a time, its words or who is told")
        made = block.build(request, **call.args)
        if isinstance(made, Bundled):
            return Proposal(library()[made.name], made.inputs, is_bundled=True)
        made.data["name"] = next(self._free_names(made.data["name"]))
        return _written(made)

    def _free_names(self, name: str) -> Iterator[str]:
        """A new app must never stand in for one that is there."""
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

    def _edited(self, block: Block, request: Request, call: Call, apps: Sequence[App]) -> Draft:
        for app in apps:
            draft = Draft(app.manifest.to_data(), self._apps.reviewer.typed_inputs(app))
            if block.build(request, draft, **call.args):
                return draft
        raise question(
            "all that the app should do, since none that is installed has that to change"
        )


def _written(draft: Draft) -> Proposal:
    return Proposal(microapps.to_yaml(draft.manifest), draft.inputs)
