from importlib.resources import files
from textwrap import dedent

from waypost.microapps import Providers, Sandbox, Tick, load

PROVIDERS = Providers(
    {
        "message.send": lambda: {"properties": {"to": {}, "text": {}}, "required": ["to", "text"]},
        "notify": lambda: {"properties": {"text": {}, "urgent": {}}, "required": ["text"]},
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


def sandbox(body, **inputs):
    box = Sandbox(parse(f"name: test\n{dedent(body)}"), inputs)
    box.run(Tick())
    return box


def texts(*outcomes):
    return [proposal.args["text"] for outcome in outcomes for proposal in outcome.proposals]
