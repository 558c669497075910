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
    sentences={
        "record.forgotten": "mail, jobs or steps were erased",
        "record.archived": "the events up to {until} went to the archive",
        "answer.kept": "an answer was kept, in case its call is repeated",
        "answer.dropped": "kept answers were erased",
        "budget.set": "a limit on {resource} was set",
        "budget.spent": "a budget was charged",
        "grant.given": "a grant of {action} was given",
        "grant.revoked": "the grant was revoked",
        "client.admitted": "the {kind} {name} was admitted",
        "client.allowed": "what {name} may do was set",
        "client.called": "{name} did this, through {method}",
        "client.revoked": "{name} was revoked",
        "job.planned": "a plan was recorded",
        "job.changed": "the job is {state}. {reason}",
        "errand.queued": "queued to {task}",
        "errand.begun": "an attempt to {task} began",
        "errand.ended": "no more attempts will be made",
        "step.proposed": "{action} was asked for by {asker}: {rule}",
        "step.approved": "the owner approved exactly this",
        "step.started": "the gate let it run",
        "step.result": "{state}: {reason}",
    },
)
