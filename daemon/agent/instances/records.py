"""A package's outputs as the rows of one artifact, which a spreadsheet can open."""

import csv
import io
import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from ...kernel.executor import Step
from .workspace import Entry, Kind, Workspace


def add_record(
    workspace: Workspace,
    name: str,
    output: Mapping[str, Any],
    source: Mapping[str, str],
    step: Step,
) -> Entry:
    """A version takes the place of the one that it extends, unless that is shared.

    When the columns change, a new table begins, and the old one stays as an earlier version.
    """
    table, labels = _line(["time", *output, *source]), step.text_labels
    earlier = workspace.versions(Kind.ARTIFACT, name)[-1:]
    extended = [each for each in earlier if workspace.read(each).startswith(table)]
    for each in extended:
        table, labels = workspace.read(each), labels | each.labels
    now = datetime.fromtimestamp(workspace.record.clock.wall()).astimezone()
    table += _line([now.isoformat(" ", "seconds"), *output.values(), *source.values()])
    replaced = [each for each in extended if not each.readers]
    return workspace.keep(Kind.ARTIFACT, name, table, labels, [step.last_event], replaced)


def _line(values: Iterable[Any]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(map(_cell, values))
    return text.getvalue().encode(errors="replace")


def _cell(value: Any) -> str:
    from ....microapps.spreadsheet import as_text

    if isinstance(value, str):
        return as_text(value)
    return "" if value is None else json.dumps(value, ensure_ascii=False)
