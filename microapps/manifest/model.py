"""The shape of a manifest. `App` checks what its names refer to, and its types."""

import hashlib
import json
import re
from typing import Annotated, Any

import pydantic
from pydantic import AfterValidator

from ..wording import Fault, quoted
from .behaviour import Form, Rule
from .components import Components
from .parts import FEW, AnyCase, Dotted, Expression, Fields, Name, OneOrMore, Part, Prose, Template


def _app_name(name: str) -> str:
    if not re.fullmatch("[a-z][a-z0-9_-]{0,39}", name):
        raise Fault(f"{quoted(name)} is not a name; use a-z, then up to 39 of a-z, 0-9, - and _")
    return name


class Query(Part):
    from_: Template
    """An installed query. It may hold inputs, as in `sensors.$sensor`."""
    fields: Annotated[Fields, pydantic.Field(min_length=1)]


class Records(Part):
    """Every record also has an `id`, and the `at` and `by` of its latest change."""

    fields: Fields = {}
    key: Name | None = None
    """A field, or `by`. There is then one record for each of its values."""
    share: Name | None = None
    """An input of type contact: the person or group whose nodes keep the same records."""
    keep: Annotated[int, pydantic.Field(ge=1, le=100_000)] = 10_000


class Policy(Part):
    runs_per_day: Annotated[int, pydantic.Field(ge=1, le=10_000)] = 24
    """How often the app may run each of its actions."""
    changes_per_day: Annotated[int, pydantic.Field(ge=1, le=10_000)] = 500
    """How many changes to shared records it may send."""
    grant_days: Annotated[int, pydantic.Field(ge=1, le=3660)] = 366


class Migration(Part):
    """From the version before. Names are of state, of records, or `records.field`."""

    rename: Annotated[dict[Dotted, Name], FEW] = {}
    drop: Annotated[tuple[Dotted, ...], FEW, OneOrMore] = ()


Sample = dict[Name, Prose]


class Move(Part):
    """One thing that happens in a test, and what must follow from it."""

    press: Name | None = None
    say: Prose = ""
    mail: Prose = ""
    read: Name | None = None
    wait: Prose = ""
    with_: Sample = {}
    as_: Prose = ""
    guest: bool = False
    runs: Annotated[tuple[Prose, ...], OneOrMore] | None = None
    replies: Prose = ""
    refused: Prose = ""
    shows: Annotated[tuple[Prose, ...], OneOrMore] = ()
    hides: Annotated[tuple[Prose, ...], OneOrMore] = ()


class Fixtures(Part):
    inputs: Sample = {}
    state: Sample = {}
    rows: dict[Name, Annotated[tuple[Sample, ...], OneOrMore]] = {}
    """For the preview, by the name of records or of a query. Tests begin with none."""
    tests: Annotated[dict[Prose, Annotated[tuple[Move, ...], OneOrMore]], FEW] = {}


class Manifest(Part):
    name: Annotated[str, AnyCase, AfterValidator(_app_name)]
    title: Prose = ""
    description: Prose = ""
    version: Annotated[int, pydantic.Field(ge=1, le=1_000_000)] = 1
    inputs: Fields = {}
    queries: Annotated[dict[Name, Query], FEW] = {}
    state: Fields = {}
    records: Annotated[dict[Name, Records], FEW] = {}
    values: Annotated[dict[Name, Expression], pydantic.Field(max_length=16)] = {}
    forms: Annotated[dict[Name, Form], FEW] = {}
    rules: Annotated[tuple[Rule, ...], FEW, OneOrMore] = ()
    view: Components = ()
    policy: Policy = pydantic.Field(default_factory=Policy)
    migrations: Annotated[dict[int, Migration], FEW] = {}
    """By the version that each leads to."""
    fixtures: Fixtures = pydantic.Field(default_factory=Fixtures)

    def to_data(self, *, fixtures: bool = True) -> dict[str, Any]:
        """The canonical form, as JSON values: no defaults, and expressions printed one way."""
        exclude = None if fixtures else {"fixtures"}
        data = self.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude=exclude)
        return {key: _keyword_first(value) for key, value in data.items()}

    @property
    def hash(self) -> str:
        """SHA-256 of the meaning. Comments, layout and fixtures leave it be."""
        return hashlib.sha256(json.dumps(self.to_data(fixtures=False)).encode()).hexdigest()


_COMMON = ("if", "label", "stale", "empty", "guests", "limit")


def _keyword_first(data: Any) -> Any:
    """A step or a component leads with its own key, though pydantic puts inherited ones first."""
    if isinstance(data, dict):
        return {key: _keyword_first(value) for key, value in data.items()}
    if not isinstance(data, list):
        return data
    return [
        dict(sorted(item.items(), key=lambda pair: pair[0] in _COMMON))
        if isinstance(item, dict)
        else item
        for item in map(_keyword_first, data)
    ]
