"""The kernel's own views. Each subject declares the others, in its `Part`."""

from .authority.budgets import BUDGETS
from .authority.gaps import RECOVERIES
from .authority.grants import GRANTS
from .authority.ledger import SPENDING
from .authority.switches import SWITCHES
from .callers.clients import CLIENTS
from .callers.repeats import ANSWERS
from .executor.errands import ERRANDS
from .executor.jobs import JOBS
from .executor.steps import STEPS

KERNEL_VIEWS = [
    GRANTS,
    SPENDING,
    BUDGETS,
    SWITCHES,
    RECOVERIES,
    CLIENTS,
    ANSWERS,
    STEPS,
    ERRANDS,
    JOBS,
]
