"""What a node makes of the remains of its record, and what it says of them."""

from collections.abc import Callable, Collection
from contextlib import closing

from ...core import all_parts, all_views
from ...kernel.authority.gaps import Loss
from ...kernel.home import Home
from ...kernel.keeping import Salvage
from ...kernel.record import Record
from ...kernel.record.damage import Witness
from ...kernel.record.salvage import Plan, Remains, salvage
from ...kernel.secret_store import read_identity
from ...mail.part import count_holdings
from ...shell.host_time import read_host_time
from .swap import News


def attempts() -> list[Plan]:
    """If what is kept does not fit together, the next attempt keeps less."""
    orphans = {view: rows for part in all_parts() for view, rows in part.salvage.orphans.items()}
    essential = _views(lambda each: each.essential)
    return [
        Plan(orphans, may_copy=True, vital=essential - _views(lambda each: each.authority)),
        Plan(orphans),
        Plan(orphans | _all_but(essential)),
        Plan(_all_but(_views(lambda each: each.indispensable))),
    ]


def salvage_into(new: Home, home: Home, fault: str, plan: Plan) -> News:
    new.write(new.record, b"")
    written, identity = Witness(home.head).length, read_identity(home)
    remains = salvage(home.record, new.record, written, all_views(), plan, identity, read_host_time)
    loss = _loss(remains)
    text = f"This node's record was damaged: {fault}. It keeps its identity, and {_held(new, loss)}"
    return News("damage", loss, text)


def _loss(remains: Remains) -> Loss:
    if not (remains.is_exact and _views(lambda each: each.content).issuperset(remains.thinned)):
        return Loss.PAST
    return Loss.CONTENT if remains.thinned else Loss.NOTHING


def _held(new: Home, loss: Loss) -> str:
    if loss is Loss.NOTHING:
        return "all its contacts, mail and custody."
    with closing(Record(new.record, all_views(), read_host_time)) as record:
        contacts, letters, bundles = count_holdings(record)
    return (
        f"what could be read: {contacts} contact(s), {letters} letter(s) and {bundles} sealed "
        "message(s) on their way. Others may be lost; `waypost restore` can bring back a backup."
    )


def _views(named: Callable[[Salvage], Collection[str]]) -> set[str]:
    return {view for part in all_parts() for view in named(part.salvage)}


def _all_but(kept: set[str]) -> dict[str, str]:
    return {view.name: "TRUE" for view in all_views() if view.name not in kept}
