"""Reviewing, installing, using and sharing micro-apps.

Where an operation takes `name` and `source`, the app is that manifest; without `source`, it is the
offer with that id, or else the installed or the bundled app of that name.
"""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from .... import microapps
from ....microapps.surfaces.text import notification
from ....providers.contract.errors import Failure, Refusal
from ...core import Core
from ...kernel.authority import DAY_S, OWNER
from ...kernel.callers.clients import Kind
from ...kernel.executor.steps import Origin
from ...kernel.slices import Slices, outside
from ...kernel.words.names import fold_name
from ...mail.service import Mail
from ...serve.api.callers import Caller
from ...serve.api.table import Json, operation
from ...serve.operations.steps import show_accepted, show_step
from ..help_buttons import CALL, STAND_DOWN
from ..installed import App, Store, local_time
from ..library import is_outdated, library
from ..review import Review
from ..runner import Result, labels
from ..service import Apps

UtcOffset = Annotated[int, Field(gt=-DAY_S, lt=DAY_S)] | None
"""Of the time zone in which times are shown and read, if it is not the node's."""


def _show(core: Core, app: App) -> Json:
    manifest, inputs = app.manifest, core[Apps].installed.inputs(app)
    return {
        "name": manifest.name,
        "title": app.code.title,
        "description": manifest.description,
        "version": manifest.version,
        "hash": manifest.hash,
        "signer": core[Apps].offers.signer(app),
        "inputs": {name: inputs.get(name) for name in manifest.inputs},
        "fields": [
            {"name": name, "label": field.label, "type": field.type, "required": field.required}
            | {"options": list(field.options), "default": field.default}
            for name, field in manifest.inputs.items()
        ],
        "authority": core[Apps].reviewer.authority(app).describe(),
        "grant_days": app.authority.grant_days,
    }


def _loaded(core: Core, name: str) -> Slices[Store]:
    store = core[Apps].installed.store(name)
    yield from store.load()
    return store


def _found(core: Core, name: str, source: str | None, latest: bool = False) -> Slices[App]:
    """As `Apps.find` or `Apps.latest`, but a source, which may be long, is read outside a turn."""
    apps = core[Apps]
    if source is None:
        return apps.latest(name) if latest else apps.find(name)
    code = yield from outside(microapps.load, source, name, apps.reviewer.providers())
    return App(code, source=source)


def _show_installed(core: Core, store: Store) -> Json:
    counts = {name: len(rows) for name, rows in store.records().items()}
    return _show(core, store.app) | {
        "records": counts,
        "problems": core[Apps].problems(store),
        "outdated": is_outdated(store.app.manifest.hash),
    }


def _show_review(core: Core, review: Review) -> Json:
    old, app = review.replaces, review.app
    is_unseen = old is None or (app.package is not None and old.manifest.hash != app.manifest.hash)
    return _show(core, app) | {
        "replaces": old and {"version": old.manifest.version, "hash": old.manifest.hash},
        "changes": review.diff.describe(),
        "needs_review": is_unseen or review.diff.needs_review,
    }


def _show_result(core: Core, result: Result) -> Json:
    """A run that did nothing at all is refused; one that did part says what it could not."""
    if result.refusals and not (result.changed or result.steps):
        raise next(iter(result.refusals.values()))
    return {
        "changed": result.changed,
        "replies": list(result.replies),
        "steps": [show_step(core, step) for step in result.steps],
        "problems": [f"{action} was not run: {why}" for action, why in result.refusals.items()]
        + [f"It is kept here, but not shared yet: {result.unshared}"] * bool(result.unshared),
    }


def _records(app: App, typed: str | None) -> str:
    names = list(app.manifest.records)
    if name := microapps.meant(typed or "".join(names[: len(names) == 1]), names):
        return name
    mend = f"name one of {', '.join(names)}" if names else "it keeps none"
    raise Refusal("unknown_records", f"which records of {app.name}? {mend.capitalize()}")


@operation("app.list", offline=True)
def installed(core: Core) -> Slices[list[Json]]:
    """The installed apps, each with how many records it holds and any problems."""
    for store in core[Apps].installed:
        yield from store.load()
    stores = sorted(core[Apps].installed, key=lambda store: store.app.name)
    return [_show_installed(core, store) for store in stores]


@operation("app.library", offline=True)
def bundled(core: Core) -> Slices[list[Json]]:
    """The apps that ship with Waypost."""
    apps = yield from outside(lambda: [microapps.load(t, name) for name, t in library().items()])
    return [_show(core, App(each)) for each in apps]


@operation("app.titles", offline=True)
def titles(core: Core) -> list[Json]:
    """The name, title and description of each bundled app. Unlike `app.library`, it is quick."""
    import yaml

    heads = (yaml.safe_load(source.partition("\n\n")[0]) for source in library().values())
    return [{key: head[key] for key in ("name", "title", "description")} for head in heads]


@operation("app.review", offline=True)
def review(
    core: Core, name: str, source: str | None = None, inputs: dict[str, str] | None = None
) -> Slices[Json]:
    """What a `source`, an offer or a named app could do, and how that differs from now."""
    app = yield from _found(core, name, source, latest=True)
    return _show_review(core, (yield from core[Apps].reviewer.review(app, inputs)))


@operation("app.install", offline=True)
def install(
    core: Core,
    name: str,
    inputs: dict[str, str],
    source: str | None = None,
    hash: str | None = None,
    replaces: str | None = None,
) -> Slices[Json]:
    """Install or upgrade, granting just what `app.review` shows. An offer needs its `hash`.

    With `replaces`, the installed version must still have that hash; an empty one stands for none.
    """
    apps = core[Apps]
    offer = apps.offers.get(name) if source is None and name in apps.offers else None
    if offer and hash is None:
        raise Refusal("not_reviewed", "an offer needs the hash that app.review gives; review it")
    app = yield from _found(core, name, source, latest=True)
    reviewed = yield from apps.reviewer.review(app, inputs)
    yield from apps.lifecycle.install(reviewed, hash, replaces)
    if offer and name in apps.offers:
        apps.offers.drop(offer, "app.accepted")
    return _show_review(core, reviewed)


@operation("app.rollback", offline=True)
def roll_back(core: Core, name: str, discard: bool = False, dry_run: bool = False) -> Slices[Json]:
    """Go back to the version before. Only `discard` drops data that it has no place for."""
    apps = core[Apps]
    if (earlier := apps.installed.previous(apps.get(name).name)) is None:
        raise Refusal("no_earlier_version", f"{name} has not been upgraded, so it stays as it is")
    reviewed = yield from apps.reviewer.review(earlier, apps.reviewer.typed_inputs(earlier))
    if not dry_run:
        yield from apps.lifecycle.roll_back(reviewed, discard)
    return _show_review(core, reviewed)


@operation("app.remove", offline=True)
def remove(core: Core, name: str) -> Slices[Json]:
    """Remove an app and its grants, and erase its records."""
    store = yield from _loaded(core, name)
    shown = _show_installed(core, store)
    yield from core[Apps].lifecycle.remove(store)
    return shown


@operation("app.history", offline=True)
def history(core: Core, name: str) -> list[Json]:
    """The receipt of each stage that an app has passed, also after its removal."""
    store = core[Apps].installed.find(name)
    if not (events := core.record.stream(f"app:{store.app.name if store else fold_name(name)}")):
        raise Refusal("unknown_app", f"no app {name!r} was ever installed; see `waypost app list`")
    return [
        {
            "seq": event.seq,
            "time": event.wall,
            "stage": event.kind.removeprefix("app."),
            **event.data,
        }
        for event in events
    ]


@operation("app.preview", offline=True)
def preview(core: Core, name: str, surface: str, source: str | None = None) -> Slices[str]:
    """Render an app on its own fixtures, installed or not."""
    app = yield from _found(core, name, source, latest=True)
    return (yield from outside(lambda: microapps.render(microapps.preview(app.code), surface)))


@operation("app.view")
def view(
    core: Core, name: str, surface: str = "json", utc_offset_s: UtcOffset = None
) -> Slices[str]:
    """Render an installed app on its records and on what it may read."""
    store = yield from _loaded(core, name)
    code = store.app.code
    data = core[Apps].runner.data(store, store.app.manifest.queries, utc_offset_s)
    return (yield from outside(lambda: microapps.render(microapps.build_view(code, data), surface)))


@operation("app.notify")
def notify(core: Core, name: str) -> Slices[Json]:
    """Send yourself an installed app's view as a notification."""
    store = yield from _loaded(core, name)
    data = core[Apps].runner.data(store, store.app.manifest.queries)
    drawn = yield from outside(microapps.build_view, store.app.code, data)
    call, origin = notification(drawn), Origin(labels=labels(store.app))
    return show_accepted(core, core.executor.submit(OWNER, call.action, call.args, origin))


@operation("app.press")
def press(
    core: Core,
    caller: Caller,
    name: str,
    button: str,
    values: dict[str, str] | None = None,
    utc_offset_s: UtcOffset = None,
) -> Slices[Json]:
    """Press a button or submit a form. Its actions go to the gate, under the app's grants."""
    store, event = core[Apps].installed.store(name), microapps.Submit(button, values or {})
    form = microapps.find_form(store.app.code, button)
    person = replace(core[Apps].runner.owner, clock=local_time(core.clock, utc_offset_s))
    run = core[Apps].runner.run_in_slices(store, event, person)
    if not (form.calls_for_help or form.stands_down):
        return _show_result(core, (yield from run))
    _require_person(core, caller, form)
    if form.calls_for_help:
        answer = core[Apps].help_buttons.call(store, caller.actor, form.plea(event.values))
    else:
        answer = core[Apps].help_buttons.stand_down(store, caller.actor)
    try:
        shown = _show_result(core, (yield from run))
    except Refusal as refusal:
        shown = _show_result(core, Result()) | {"problems": [f"It was not recorded: {refusal}"]}
    shown["problems" if answer.has_failed else "replies"].insert(0, answer.text)
    return shown | {"steps": [show_step(core, step) for step in answer.steps] + shown["steps"]}


def _require_person(core: Core, caller: Caller, form: microapps.Form) -> None:
    """A token with rights of its own is a program's, such as an assistant's."""
    client = core.clients.get(caller.principal)
    if client and not (client.as_owner or client.kind is Kind.DEVICE):
        action = CALL if form.calls_for_help else STAND_DOWN
        problem = f"nothing was done: only a person may press {form.name}; a program uses {action}"
        raise Refusal(Failure.DENIED_CAPABILITY, problem)


@operation("app.import")
def import_(core: Core, name: str, csv: str, records: str | None = None) -> Slices[Json]:
    """Add every row of a CSV text, or none."""
    store = core[Apps].installed.store(name)
    app = store.app
    table, clock = _records(app, records), local_time(core.clock)
    event = yield from outside(microapps.import_csv, app.code, table, csv, clock)
    shown = _show_result(core, (yield from core[Apps].runner.run_in_slices(store, event)))
    fields = ", ".join(app.manifest.records[event.records].fields)
    shown["problems"] += [
        f"The column {title!r} was left out: the fields are {fields}." for title in event.left_out
    ]
    return shown | {"rows": len(event.rows)}


@operation("app.export", offline=True)
def export(core: Core, name: str, records: str | None = None) -> Slices[str]:
    """An app's records as CSV."""
    store = yield from _loaded(core, name)
    rows = store.table(table := _records(store.app, records)).rows
    core[Apps].lifecycle.receipt(store.app, "app.exported", records=table, rows=len(rows))
    clock = local_time(core.clock)
    return (yield from outside(microapps.export_csv, store.app.code, table, rows, clock))


@operation("app.inputs", offline=True)
def inputs(core: Core, name: str) -> dict[str, str]:
    """An installed app's inputs, as they would be typed."""
    return core[Apps].reviewer.typed_inputs(core[Apps].get(name))


@operation("app.source", offline=True)
def manifest(core: Core, name: str) -> str:
    """The manifest of an offer or a named app, as YAML. It holds no inputs and no records."""
    app = core[Apps].find(name)
    return app.source or microapps.to_yaml(app.manifest)


@operation("app.share")
def share(core: Core, name: str, to: str, source: str | None = None) -> Slices[Json]:
    """Offer a contact or a group an app, signed, without its fixtures, inputs or records."""
    app = yield from _found(core, name, source)
    return show_accepted(core, core[Apps].offers.share(app, to))


@operation("app.resend")
def resend(core: Core, name: str) -> Slices[Json]:
    """Send all of an app's shared records again, for a node that joined late or lost them."""
    store = core[Apps].installed.store(name)
    if not store.app.authority.shares:
        raise Refusal("not_shared", f"{name} shares no records; install it with someone to share")
    yield from core[Apps].lifecycle.resend(store)
    return _show_installed(core, store)


@operation("app.offers", offline=True)
def offers(core: Core) -> list[Json]:
    """The apps that contacts have offered. Review and install one by its `id`."""
    return [
        {"id": offer.id, "from": core[Mail].book.contacts.label(offer.sender)}
        | {"received_at": offer.received_at, "revoked": core[Apps].offers.is_revoked(offer.app)}
        | _show(core, offer.app)
        for offer in core[Apps].offers.all()
    ]


@operation("app.decline", offline=True)
def decline(core: Core, id: str) -> Json:
    """Throw an offer away."""
    offer = core[Apps].offers.get(id)
    core[Apps].offers.drop(offer, "app.declined")
    return _show(core, offer.app)
