"""Carries data from one version of an app to another, or refuses and leaves it as it was."""

from collections.abc import Mapping, Sequence

from ..providers.contract.errors import Refusal
from .app import STAMP, App
from .engine.steps import record_id
from .language.values import Clock, Row, Value, show
from .manifest.parts import Field
from .wording import Fault


def migrate(
    old: App,
    new: App,
    state: Mapping[str, Value],
    records: Mapping[str, Sequence[Row]],
    *,
    discard: bool = False,
) -> tuple[dict[str, Value], dict[str, list[Row]]]:
    """Raises `Refusal` rather than lose a value that no migration drops by name.

    Towards an earlier version, renamings are undone, and `discard` drops what it has no place for.
    """
    moved_state: dict[str, Value] = {}
    for name, value in state.items():
        if (path := destiny(old, new, name)) and (path in new.manifest.state or not discard):
            field = new.manifest.state.get(path)
            moved_state |= _convert(name, value, old.manifest.state[name], path, field)
    moved_records: dict[str, list[Row]] = {}
    for name, rows in records.items():
        if rows and (path := destiny(old, new, name)):
            if discard and path not in new.manifest.records:
                continue
            if path not in new.manifest.records or path in moved_records:
                raise _lost(name)
            moved_records[path] = _move_rows(old, new, name, path, rows, discard)
    return moved_state, moved_records


def _move_rows(
    old: App, new: App, name: str, path: str, rows: Sequence[Row], discard: bool
) -> list[Row]:
    before, after = old.manifest.records[name].fields, new.manifest.records[path]
    targets = {key: destiny(old, new, f"{name}.{key}").rpartition(".")[2] for key in before}
    kept = {key: target for key, target in targets.items() if target}
    if discard:
        kept = {key: target for key, target in kept.items() if target in after.fields}
    if len(set(kept.values())) < len(kept):
        raise Refusal("migration_failed", f"two fields of {name} would become one; drop one")
    moved: dict[str, Row] = {}
    for row in rows:
        values = {key: field.read("", Clock(row["at"])) for key, field in after.fields.items()}
        for key, target in kept.items():
            field = after.fields.get(target)
            values |= _convert(f"{name}.{key}", row.get(key), before[key], target, field)
        id_ = record_id(after, values, row["by"], [row]) or row["id"]
        if id_ in moved:
            raise Refusal("migration_failed", f"two of {name} have the key {id_!r}; remove one")
        moved[id_] = {**values, **{key: row[key] for key in STAMP}, "id": id_}
    if len(moved) > after.keep:
        raise Refusal("migration_failed", f"{name} has {len(moved)} records; raise its 'keep'")
    return list(moved.values())


def destiny(old: App, new: App, path: str) -> str:
    """What `name` or `records.field` is called in the new version; empty if it is dropped."""
    if new.manifest.version < old.manifest.version:
        earlier = new.manifest
        fields = [f"{name}.{key}" for name, each in earlier.records.items() for key in each.fields]
        paths = [*earlier.state, *earlier.records, *fields]
        return next((each for each in paths if destiny(new, old, each) == path), path)
    for version, step in sorted(new.manifest.migrations.items()):
        if old.manifest.version < version <= new.manifest.version:
            table, dot, field = path.partition(".")
            if path in step.drop or table in step.drop:
                return ""
            path = step.rename.get(table, table) + dot + (field and step.rename.get(path, field))
    return path


def _convert(
    name: str, value: Value, was: Field, target: str, field: Field | None
) -> dict[str, Value]:
    if value in (None, ""):
        return {}
    if field is None:
        raise _lost(name)
    if field.kind is was.kind and not field.options:
        return {target: value}
    try:
        return {target: field.read(show(value, was.kind, Clock()), Clock())}
    except Fault as fault:
        raise Refusal("migration_failed", f"{name}: {fault}") from None


def _lost(name: str) -> Refusal:
    return Refusal(
        "migration_failed",
        f"the data in {name} would be lost; raise 'version' and rename or drop it in 'migrations', "
        "or to roll back, export it and add --discard",
    )
