"""The node's health."""

from dataclasses import asdict

from ...providers.contract.links import Up
from ..authority import Switch
from ..core import Core
from ..energy import Work
from ..executor import JobState
from ..mail.contacts import Standing
from .budget import show_battery
from .recovery import show as show_recovery
from .silence import silence
from .table import Json, Runtime, operation
from .unreached import unreached

_SETTLING_S = 900.0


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
    model = core.assistant.model_path
    return {
        "name": core.config.name,
        "links": [_show_link(core, url) for url in core.links],
        "contacts": core.book.contacts.counts[Standing.TRUSTED],
        "requests": core.book.contacts.counts[Standing.REQUESTED],
        "open_calls": core.calls.count_unanswered(),
        "alerts_warning": unreached(core),
        "held": len(core.executor.undecided()),
        "paused_jobs": len(core.jobs.active(JobState.PAUSED)),
        "halted": Switch.HALT in core.gate.switches.on,
        "recovery": show_recovery(core),
        "shadow": Switch.SHADOW in core.gate.switches.on,
        "mail": asdict(core.post.engine.load()),
        "relay_for": core.airtime.relaying()[0],
        "airtime": [
            {
                "account": account,
                "used_s": core.airtime.balance(account).used,
                "limit_s": limit.amount,
            }
            for account, limit in core.airtime.limits().items()
        ],
        "battery": show_battery(core),
        "paused": [reason for work in Work if (reason := core.energy.paused(work))],
        "model": model and {"name": model.stem},
        "clock": {"time": core.clock.wall(), "trusted": core.clock.trusted},
        "counters": dict(core.post.engine.counters),
    }


def _show_link(core: Core, url: str) -> Json:
    state = core.links[url]
    reason = state.warning if isinstance(state, Up) else state.reason
    reasons = reason, silence(core, url, _SETTLING_S)
    return {"url": url, "state": state.name, "reason": " ".join(filter(None, reasons))}
