"""Saving a job's plan by name, and running it again."""

from ...core import Core
from ...mail.service import Mail
from ...serve.api.table import Json, operation
from ...serve.operations.actors import find_actors
from ..autonomy.procedures import Procedure
from ..service import Agent
from .agent import show_answer
from .replay import show_call


def _show(core: Core, procedure: Procedure) -> Json:
    return {
        "name": procedure.name,
        "actor": core[Mail].book.actor_label(procedure.actor),
        "job": procedure.job,
        "objective": procedure.plan.objective,
        "steps": [*map(show_call, procedure.plan.steps)],
    }


def _named(core: Core, name: str, who: str | None) -> Procedure:
    return core[Agent].procedures.get(name, find_actors(core, who)[0] if who else None)


@operation("procedure.save", offline=True)
def save(core: Core, name: str, job: str) -> Json:
    """Keep a job's plan under a name. Nothing is run, and nothing is granted."""
    return _show(core, core[Agent].procedures.save(name, job))


@operation("procedure.list", offline=True)
def procedures(core: Core) -> list[Json]:
    """The saved procedures, by name."""
    return [_show(core, each) for each in core[Agent].procedures.all()]


@operation("procedure.show", offline=True)
def show(core: Core, name: str, who: str | None = None) -> Json:
    """A procedure's steps, and whom it runs as."""
    return _show(core, _named(core, name, who))


@operation("procedure.run")
def run(core: Core, name: str, who: str | None = None) -> Json:
    """Run a procedure as a new job of the same actor, with no model. Answers as `agent.ask`."""
    return show_answer(core, core[Agent].procedures.run(_named(core, name, who)))


@operation("procedure.remove", offline=True)
def remove(core: Core, name: str, who: str | None = None) -> Json:
    """Forget a procedure. Its jobs stay on the record."""
    return _show(core, core[Agent].procedures.remove(_named(core, name, who)))
