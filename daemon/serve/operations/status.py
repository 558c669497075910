"""The node's health."""

from dataclasses import asdict

from ....providers.contract.links import Up
from ...agent.views import chosen_model
from ...alerts.operations.unreached import unreached
from ...alerts.service import Alerting
from ...core import Core
from ...kernel.authority import Switch
from ...kernel.executor import JobState
from ...mail.contacts import Standing
from ...mail.operations.budget import show_battery
from ...mail.operations.silence import silence
from ...mail.service import Mail
from ...sensors.energy import Work
from ...sensors.service import Sensing
from ...upkeep.operations.recovery import show as show_recovery
from ..api.table import Json, Runtime, operation

_SETTLING_S = 900.0
"""How long a link must have heard nobody before `status` remarks on it."""


@operation("status")
async def status(runtime: Runtime) -> Json:
    """Links, mail in hand, budgets and what waits for the owner."""
    report = await runtime.turns.call(_status)
    if report["model"]:
        report["model"]["loaded"] = runtime.agent.models.loaded
    report["disk_fault"] = runtime.turns.disk_fault
    urls = runtime.site.urls()
    return report | {"http": {"urls": urls, "reason": "" if urls else runtime.site.reason}}


def _status(core: Core) -> Json:
    mail, model = core[Mail], chosen_model(core.record)
    return {
        "name": core.config.name,
        "links": [_show_link(core, url) for url in core.links],
        "contacts": mail.book.contacts.counts[Standing.TRUSTED],
        "requests": mail.book.contacts.counts[Standing.REQUESTED],
        "open_calls": core[Alerting].calls.count_unanswered(),
        "alerts_warning": unreached(core),
        "held": len(core.executor.undecided()),
        "paused_jobs": len(core.jobs.active(JobState.PAUSED)),
        "halted": Switch.HALT in core.gate.switches.on,
        "recovery": show_recovery(core),
        "shadow": Switch.SHADOW in core.gate.switches.on,
        "mail": asdict(mail.post.engine.load()),
        "relay_for": mail.airtime.relaying()[0],
        "airtime": [
            {"account": name, "used_s": mail.airtime.balance(name).used, "limit_s": limit.amount}
            for name, limit in mail.airtime.limits().items()
        ],
        "battery": show_battery(core),
        "paused": [reason for work in Work if (reason := core[Sensing].energy.paused(work))],
        "model": model and {"name": model.stem},
        "clock": {"time": core.clock.wall(), "trusted": core.clock.trusted},
        "counters": dict(mail.post.engine.counters),
    }


def _show_link(core: Core, url: str) -> Json:
    state = core.links[url]
    reason = state.warning if isinstance(state, Up) else state.reason
    reasons = reason, silence(core, url, _SETTLING_S)
    return {"url": url, "state": state.name, "reason": " ".join(filter(None, reasons))}
