"""Alerts that wait for the owner, and the radio that they go to."""

from base64 import b64encode

from ...core import Core
from ...mail.operations.traffic import contact_radios
from ...people.service import People
from ...serve.api.table import Json, operation
from ..notify.alerts import Alert
from ..service import Alerting


def _show(core: Core, alert: Alert) -> Json:
    return {
        "id": alert.id,
        "text": alert.text,
        "urgent": alert.is_urgent,
        "age_s": core.clock.now() - alert.at,
        "rounds": alert.rounds,
        "latest": [
            {"id": step.id, "provider": step.provider, "state": step.state, "reason": step.reason}
            for step in core[Alerting].notifier.rounds.latest(alert)
        ],
    }


@operation("notify.status")
def status(core: Core) -> Json:
    """The ways to reach the owner that are set up, and the open alerts, oldest first."""
    notifier = core[Alerting].notifier
    radio = notifier.radio.pinned
    return {
        "providers": [outlet.provider for outlet in notifier.rounds.outlets()],
        "radio": radio and core[People].guests.radios.current(radio).id,
        "alerts": [_show(core, alert) for alert in notifier.open()],
    }


@operation("notify.ack")
def acknowledge(core: Core, id: str | None = None, every: bool = False) -> list[Json]:
    """Stop an alert from repeating. For a call for help, this also tells the caller."""
    notifier = core[Alerting].notifier
    chosen = notifier.open() if every else [notifier.find(id)]
    return [{"id": e.id, "text": e.text, "caller_told": notifier.acknowledge(e)} for e in chosen]


@operation("notify.radio")
def choose_radio(core: Core, name: str | None) -> Json:
    """Pin the stock radio that gets alerts and may acknowledge them; null for none."""
    radio = None if name is None else core[People].guests.radios.resolve(name, contact_radios(core))
    core[Alerting].notifier.radio.pin(radio)
    return {"radio": radio and radio.id, "key": radio and b64encode(radio.key).decode()}
