"""Shadow mode, and its report."""

import shlex

from ...core import Core
from ...kernel.authority import Grant, Switch
from ...mail.service import Mail
from ...serve.api.table import Json, PageSize, operation
from ..autonomy.shadow import Deed, Evidence, Finding, Pair, Shadow, offer, tally

_OFFERED_FOR = "7d"


@operation("shadow.set", offline=True)
def set_shadow(core: Core, on: bool) -> Json:
    """Let agents only propose, or let their grants apply again."""
    core.gate.switches.set(Switch.SHADOW, on)
    return {"on": on}


@operation("shadow.report", offline=True)
def report(core: Core, limit: PageSize = 20) -> Json:
    """Proposals beside what the owner did, and any grant that they earn. It grants nothing."""
    pairs = Shadow(core).pairs()
    return {
        "on": Switch.SHADOW in core.gate.switches.on,
        "evidence": [_show_evidence(core, each) for each in tally(pairs)],
        "pairs": [_show_pair(core, pair) for pair in pairs[-(limit or 0) :]],
    }


def _show_evidence(core: Core, evidence: Evidence) -> Json:
    offered = offer(evidence, core.gate)
    return {
        "actor": core[Mail].book.actor_label(evidence.actor),
        "action": evidence.action,
        "destinations": [*map(core[Mail].book.contacts.label, evidence.destinations)],
        **{finding.value: evidence.count(finding) for finding in Finding},
        "offer": _command(core, offered) if isinstance(offered, Grant) else None,
        "reason": None if isinstance(offered, Grant) else offered,
    }


def _command(core: Core, grant: Grant) -> str:
    options = {
        "--tier": [f"{grant.tier:d}"],
        "--to": [*map(core[Mail].book.contacts.label, grant.destinations or ())],
        "--field": grant.fields or (),
        "--provider": grant.providers or (),
        "--for": [_OFFERED_FOR],
        "--limit": [f"{name}={limit.amount:g}/day" for name, limit in grant.limits.items()],
    }
    words = (word for flag, values in options.items() for each in values for word in (flag, each))
    return shlex.join(["waypost", "grant", grant.action, *words])


def _show_pair(core: Core, pair: Pair) -> Json:
    return {
        "finding": pair.finding,
        "age_s": core.clock.now() - pair.first.event.at,
        "proposed": pair.proposed and _show_deed(pair.proposed),
        "done": pair.done and _show_deed(pair.done),
    }


def _show_deed(deed: Deed) -> Json:
    return {
        "id": deed.id,
        "action": deed.request.action,
        "args": deed.args,
        "summary": deed.summary,
    }
