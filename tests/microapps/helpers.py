from importlib.resources import files

from waypost.microapps import Providers, Sandbox, load

PROVIDERS = Providers(
    {
        "message.send": {"properties": {"to": {}, "text": {}}, "required": ["to", "text"]},
        "notify": {"properties": {"text": {}, "urgent": {}}, "required": ["text"]},
    },
    {
        "mail.inbox": ["id", "from", "text", "age_s"],
        "mail.outbox": ["id", "to", "text", "state", "reason", "age_s"],
        "sensors.tank": ["name", "value", "unit", "time", "age_s", "state"],
    },
)
LIBRARY = {
    entry.name.removesuffix(".yaml"): entry.read_text("utf-8")
    for entry in sorted(files("waypost.microapps.library").iterdir(), key=str)
    if entry.name.endswith(".yaml")
}


def parse(source):
    return load(source, "app.yaml", PROVIDERS)


def bundled(name, **inputs):
    return Sandbox(parse(LIBRARY[name]), inputs)
