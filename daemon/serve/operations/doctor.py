"""Looks for the faults that stop an unattended node, and says how to mend each."""

import shutil
from collections.abc import Iterator
from dataclasses import asdict
from importlib.util import find_spec

from ....mesh import RelayFor
from ....providers.contract.actions import State
from ....providers.contract.links import Blocked, Check, Down, Up
from ....providers.meshtastic.urls import is_radio
from ....providers.notifiers import TermuxNotification
from ...agent.views import chosen_model
from ...alerts.disk_watch import LOW_ROOM_BYTES
from ...alerts.operations.unreached import unreached, ways
from ...core import Core
from ...kernel.authority import Switch
from ...kernel.authority.gaps import latest_recovery
from ...kernel.home import Home
from ...kernel.record.damage import Damaged
from ...mail.operations.silence import silence
from ...mail.service import Mail
from ...people.service import People
from ...people.team.tuning import mismatches
from ...sensors.energy import Work
from ...sensors.service import Sensing
from ...upkeep.service import Upkeep
from ..api.table import Json, operation

_WORDS_FOR_HELP = {"check-in": "need help", "help-request": "request"}


@operation("doctor", offline=True)
def doctor(core: Core, links: bool = True) -> list[Json]:
    """Check the links, relaying, clock, disk, battery and model."""
    checks = [
        *(_links(core) if links else _unchecked_radios(core)),
        *(_sensors(core) if links else ()),
        *_team(core),
        _relaying(core),
        _clock(core),
        *_recovery(core),
        _disk(core),
        *(_help_apps(core) if core.has_started("apps") else ()),
        _battery(core),
        _alerts(core),
        _model(core),
    ]
    return [asdict(check) for check in checks]


def _links(core: Core) -> Iterator[Check]:
    if not core.links:
        yield Check("radio", "fault", "no link is set; list one under `links` in config.toml")
    for url, link in core.links.items():
        topic = "radio" if is_radio(url) else "link"
        match link:
            case Down():
                yield Check(topic, "fault", f"{url} is down: {link.reason}")
            case Blocked():
                yield Check(topic, "fault", f"{url} is blocked: {link.reason}")
                yield from link.checks
            case Up(warning=str(warning), checks=()):
                yield Check(topic, "warning", f"{url} is up: {warning}")
            case Up():
                yield Check(topic, "ok", f"{url} is up")
                yield from link.checks
        if words := silence(core, url):
            yield Check("neighbours", "warning", words)


def _unchecked_radios(core: Core) -> Iterator[Check]:
    for url in filter(is_radio, core.config.links):
        yield Check(
            "radio",
            "warning",
            f"{url} was not checked; start the daemon and run this again, or read the radio now "
            "with `waypost radio setup --dry-run`",
        )


def _sensors(core: Core) -> Iterator[Check]:
    sensors = core[Sensing].sensors
    for reading in map(sensors.read, sensors.names()):
        if reading["problem"] or reading["state"] != "fresh":
            cause = reading["problem"] or "check its source, which `waypost sensor list` names"
            yield Check("sensor", "warning", f"{reading['name']} is {reading['state']}: {cause}")


def _team(core: Core) -> Iterator[Check]:
    if (roster := core[People].team.roster) is None:
        return
    faults = [Check("team", "fault", each) for each in mismatches(roster, core.links)]
    yield from faults
    if not core[People].team.is_member:
        guess = "get in reach of its coordinator, or ask for a new code"
        mend = "mend the mismatch first" if faults else guess
        yield Check("team", "warning", f"{roster.name} has not let this hub in yet; {mend}")
    elif not faults:
        yield Check("team", "ok", f"{roster.name}, with {len(roster.members)} hub(s)")


def _relaying(core: Core) -> Check:
    clients, limit = core[Mail].airtime.relaying()
    if clients is RelayFor.NOBODY:
        return Check(
            "custody", "warning", "it carries nobody's mail; `waypost relay contacts` does"
        )
    return Check("custody", "ok", f"for {clients}, with {limit.amount:g} s of airtime an hour")


def _clock(core: Core) -> Check:
    if core.clock.trusted:
        return Check("clock", "ok", "the date is trusted")
    mend = "set it with `waypost clock set YYYY-MM-DD HH:MM`"
    return Check("clock", "warning", f"the date is uncertain, though mail is not affected; {mend}")


def _recovery(core: Core) -> Iterator[Check]:
    if (recovery := latest_recovery(core.record)) is None:
        return
    what = "it was restored" if recovery.cause == "restore" else "its record was damaged"
    kept = ", ".join(map(str, sorted(Home(core.record.path.parent).kept.glob("*"))))
    if Switch.REVIEW in core.gate.switches.on:
        yield Check("recovery", "fault", f"{what}, and awaits your review; see `waypost recovery`")
    elif kept:
        mend = f"see `waypost recovery`, and delete {kept} once you need nothing from it"
        yield Check("recovery", "warning", f"{what}; {mend}")


def _disk(core: Core) -> Check:
    record = core.record.path
    free = shutil.disk_usage(record.parent).free
    if (verdict := core.record.one("PRAGMA quick_check(1)")[0]) != "ok":
        return Check("disk", "fault", str(Damaged(f"SQLite reports {verdict!r}")))
    if free < LOW_ROOM_BYTES:
        return Check(
            "disk", "fault", f"only {free >> 20} MiB is free at {record.parent}; make room"
        )
    if (retention := core[Upkeep].retention).is_outgrown():
        return Check("disk", "warning", retention.outgrown_words())
    return Check(
        "disk", "ok", f"{free >> 20} MiB free; the record has {record.stat().st_size >> 10} KiB"
    )


def _help_apps(core: Core) -> Iterator[Check]:
    """Old versions whose forms make no call for help. Only the owner can allow their upgrade."""
    from ...apps.library import is_outdated
    from ...apps.service import Apps

    for name, word in _WORDS_FOR_HELP.items():
        store = core[Apps].installed.stores.get(name)
        forms = store.app.code.forms.values() if store else ()
        if store and any(word in form.keywords and not form.calls_for_help for form in forms):
            mend = (
                f"run `waypost app upgrade {name}`"
                if is_outdated(store.app.manifest.hash)
                else "add `calls_for_help: yes` to it, and upgrade the app from that file"
            )
            harm = "makes no call for help, and a halt or a quota can stop its alerts"
            yield Check("apps", "fault", f"the form {word!r} of {name} {harm}; {mend}")


def _battery(core: Core) -> Check:
    sensors, energy = core[Sensing].sensors, core[Sensing].energy
    level = energy.battery()
    if pauses := [reason for work in Work if (reason := energy.paused(work))]:
        return Check("battery", "warning", f"{pauses[-1]}; charge it, or see `waypost budget`")
    if level.percent is None:
        return Check("battery", "warning" if sensors.battery() else "ok", level.why_unknown)
    return Check("battery", "ok", f"{level.percent:.0f} %")


def _alerts(core: Core) -> Check:
    if core.config.alerts.termux and not shutil.which("termux-notification"):
        return Check(
            "alerts", "fault", f"termux-notification is missing; {TermuxNotification.mend}"
        )
    if warning := unreached(core):
        return Check("alerts", "fault", warning)
    found = ways(core)
    for way in found:
        for step in core.executor.steps.started(way, limit=1):
            if step.state is State.FAILED:
                return Check("alerts", "warning", f"the latest by {way} failed: {step.reason}")
    names = (way if reaches else f"{way} (may go unseen)" for way, reaches in found.items())
    return Check("alerts", "ok", f"to {', '.join(['the inbox', *names])}; see `waypost notify`")


def _model(core: Core) -> Check:
    path = chosen_model(core.record)
    if path is None:
        return Check("model", "ok", "none, and mail needs none; `waypost model pull` gets one")
    try:
        with path.open("rb") as file:
            is_gguf = file.read(4) == b"GGUF"
    except OSError as error:
        return Check("model", "fault", f"{path}: {error.strerror}; run `waypost model pull` again")
    if not is_gguf:
        return Check(
            "model", "fault", f"{path} is damaged; delete it and `waypost model pull` again"
        )
    if find_spec("llama_cpp") is None:
        return Check("model", "fault", "its library is missing; install Waypost with '.[llm]'")
    return Check("model", "ok", path.stem)
