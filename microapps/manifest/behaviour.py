"""What an app does: steps, the forms that people start them with, and rules that start alone."""

from typing import Annotated

from pydantic import SerializeAsAny

from .parts import FEW, Dotted, Expression, Fields, Name, OneOrMore, Part, Prose, Template, one_of

Values = Annotated[dict[Name, Template], FEW]


class Step(Part):
    if_: Expression | None = None


class Add(Step):
    """Add a record or, if one has the same key, replace the values given."""

    add: Name
    with_: Values = {}


class Update(Step):
    update: Name
    where: Expression | None = None
    with_: Values


class Remove(Step):
    remove: Name
    where: Expression | None = None


class Set(Step):
    """Set state."""

    set: Values


class Run(Step):
    """Propose an action to the gate. It is skipped if its `to` comes out empty."""

    run: Dotted
    with_: Values = {}


class Reply(Step):
    """Answer whoever filled in the form."""

    reply: Template


class Refuse(Step):
    """Turn the form down, and undo its earlier steps."""

    refuse: Template


AnyStep = Add | Update | Remove | Set | Run | Reply | Refuse
Steps = Annotated[
    tuple[Annotated[SerializeAsAny[AnyStep], one_of("step", AnyStep)], ...], FEW, OneOrMore
]


class Form(Part):
    """With no field that must be filled in, it is a button."""

    label: Prose = ""
    keywords: Annotated[tuple[Prose, ...], FEW, OneOrMore] = ()
    guests: bool = False
    calls_for_help: bool = False
    """The node calls for help in the name of the person who submits it, before all else."""
    stands_down: bool = False
    """The node ends that person's calls for help, before all else."""
    fields: Fields = {}
    adds: Name | None = None
    """Records to add to, before `do`. The form asks for each field that `with` does not give."""
    with_: Values = {}
    do: Steps = ()


class When(Part):
    """Once as a condition comes to hold, and `clear` once as it ends; for `each` row, if given."""

    when: Expression
    each: Expression | None = None
    until: Expression | None = None
    do: Steps
    clear: Steps = ()


class Changed(Part):
    changed: Expression
    do: Steps


class Every(Part):
    every: Expression
    do: Steps


class Daily(Part):
    daily: Prose
    do: Steps


class Message(Part):
    """Mail whose text begins with these words, or any mail for `*`."""

    message: Prose
    do: Steps


class Added(Part):
    """A record that a form added, here or on another node."""

    added: Name
    do: Steps


AnyRule = When | Changed | Every | Daily | Message | Added
Rule = Annotated[SerializeAsAny[AnyRule], one_of("rule", AnyRule)]
