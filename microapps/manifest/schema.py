"""The manifest's JSON Schema, for editors. Only `app check` knows names and types."""

from typing import Any

from .model import Manifest

_YESNO = {"anyOf": [{"type": "boolean"}, {"enum": ["yes", "no"]}]}


def json_schema() -> dict[str, Any]:
    schema = _as_typed(Manifest.model_json_schema())
    field = schema["$defs"]["Field"]
    field["properties"]["type"] = {"type": "string"}
    schema["$defs"]["Field"] = {"anyOf": [{"type": "string"}, field]}
    top = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Waypost micro-app"}
    return top | dict(schema)


def _as_typed(schema: Any) -> Any:
    """Allows what the loader does, as an editor's YAML sees it: `20` for text, one for a list."""
    if isinstance(schema, list):
        return [_as_typed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {
        key: {name: _as_typed(each) for name, each in value.items()}
        if key in ("properties", "$defs")
        else _as_typed(value)
        for key, value in schema.items()
        if key not in ("title", "default")
    }
    match schema.get("type"):
        case "string" if "enum" not in schema:
            return schema | {"type": ["string", "number", "boolean"]}
        case "boolean":
            return _YESNO
        case "array":
            return {"anyOf": [schema, schema["items"]]}
    return schema
