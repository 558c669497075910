"""The kernel's own tables, declared as a subject declares its own."""

from .authority.budgets import BUDGETS
from .authority.gaps import RECOVERIES
from .authority.grants import GRANTS
from .authority.ledger import SPENDING
from .authority.switches import SWITCHES
from .callers.clients import CLIENTS
from .callers.repeats import ANSWERS
from .executor.errands import ERRANDS
from .executor.jobs import ACTIVE, JOBS
from .executor.steps import STEPS
from .keeping import NO_STEP, Expiry, Salvage, sql_list
from .part import Part

_LACKS = "NOT EXISTS (SELECT 1 FROM events WHERE stream = steps.id AND kind = '{}')".format

KERNEL = Part(
    views=[GRANTS, SPENDING, BUDGETS, SWITCHES, RECOVERIES, CLIENTS, ANSWERS, STEPS, ERRANDS, JOBS],
    expiry=Expiry(
        model_text=["SELECT id FROM jobs WHERE created_at < ?"],
        open_jobs=[f"SELECT id FROM jobs WHERE state IN {sql_list(ACTIVE)}"],
        needed=[
            "SELECT id FROM open_jobs",
            "SELECT id FROM steps WHERE held_until NOTNULL OR job IN open_jobs",
            "SELECT id FROM errands",
        ],
    ),
    salvage=Salvage(
        orphans={
            "steps": f"""held_until NOTNULL AND {_LACKS("step.proposed")}
                OR id IN (SELECT id FROM errands) AND {_LACKS("step.started")}""",
            "errands": f"id {NO_STEP}",
        },
        content=["steps", "errands", "jobs", "kept_answers"],
        essential=["steps", "grants"],
        authority=["grants"],
    ),
)
