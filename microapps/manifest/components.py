"""What an app shows."""

from typing import Annotated, Literal

import pydantic
from pydantic import SerializeAsAny

from .parts import FEW, AnyCase, Expression, Name, OneOrMore, Part, Prose, Template, one_of


class Shown(Part):
    label: Prose = ""
    if_: Expression | None = None
    stale: Expression | None = None
    empty: Prose = ""
    guests: bool = False


class Rows(Shown):
    limit: Annotated[int, pydantic.Field(ge=1, le=1000)] = 20


class Text(Shown):
    text: Template


class Alert(Shown):
    alert: Template
    level: Annotated[Literal["info", "warning", "danger"], AnyCase] = "warning"


class Metric(Shown):
    metric: Expression
    unit: Template | None = None


class Progress(Shown):
    progress: Expression
    of: Expression


class List(Rows):
    list: Expression
    item: Template


class Table(Rows):
    table: Expression
    columns: Annotated[dict[Prose, Template], pydantic.Field(min_length=1, max_length=16)]


class Checklist(Rows):
    checklist: Expression
    item: Template
    done: Expression
    toggle: Name | None = None
    """A form, whose first field is given the item's text."""


class Timeline(Rows):
    timeline: Expression
    item: Template
    time: Expression | None = None
    """The field `at`, unless given."""


class Chart(Rows):
    """Bars if `x` is text, and otherwise a line."""

    chart: Expression
    x: Expression
    y: Expression


class Map(Rows):
    """Rows with `latitude` and `longitude`, measured from `from`'s last row, or the owner's."""

    map: Expression
    item: Template
    from_: Expression | None = None


class Image(Shown):
    """Lines of `#` and `.`, which cost a radio little and suit every screen."""

    image: Annotated[str, pydantic.Field(max_length=65 * 64)]


class FormView(Shown):
    form: Name


class Buttons(Shown):
    buttons: Annotated[tuple[Name, ...], FEW, OneOrMore]


class Group(Shown):
    group: "Components"


AnyComponent = (
    (Text | Alert | Metric | Progress | Image)
    | (List | Table | Checklist | Timeline | Chart | Map)
    | (FormView | Buttons | Group)
)
Component = Annotated[SerializeAsAny[AnyComponent], one_of("component", AnyComponent)]
Components = Annotated[tuple[Component, ...], FEW, OneOrMore]
