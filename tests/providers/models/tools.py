from waypost.providers.contract.models import ENTITY, Example, Prompt, Tool


def tool(name, description, properties, *examples):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return Tool(name, description, schema, [Example(*example) for example in examples])


TEXT = {"type": "string"}
SEND = tool(
    "message.send",
    "Send a message to a contact.",
    {"to": TEXT | {ENTITY: "contact"}, "text": TEXT},
    ("Tell Ivo the bridge is out.", {"to": "Ivo", "text": "the bridge is out"}),
    ("let rosa know that we got to camp", {"to": "rosa", "text": "we got to camp"}),
    ("Message Old Sam I need more rope", {"to": "Old Sam", "text": "I need more rope"}),
    ("Send a note to Greta", {"to": "Greta"}),
)
REMIND = tool(
    "reminder.create",
    "Set a reminder.",
    {"text": TEXT, "when": TEXT},
    ("Remind me to feed the goats at 7 pm.", {"text": "feed the goats", "when": "at 7 pm"}),
    ("remind me in an hour to go home", {"text": "go home", "when": "in an hour"}),
    ("Remind me to oil the chain", {"text": "oil the chain"}),
    ("Remind me to rest tomorrow at noon", {"text": "rest", "when": "tomorrow at noon"}),
    ("Remind me in 5 minutes to stir it", {"text": "stir it", "when": "in 5 minutes"}),
    ("Remind me on Monday to call Ivo", {"text": "call Ivo", "when": "on Monday"}),
)
VALVE = tool(
    "valve.set",
    "Open or close a valve.",
    {"valve": {"type": "integer", "minimum": 1, "maximum": 8}, "state": {"enum": ["open", "shut"]}},
    ("Open valve 2", {"valve": 2, "state": "open"}),
    ("shut valve 7 now", {"valve": 7, "state": "shut"}),
)
CONTACTS = ["Maya", "Daniel", "Daniela", "Zoë", "Ana Ruiz", "Ana Silva", "Олег"]


def prompt(request):
    return Prompt(request, [SEND, REMIND, VALVE], {"contact": CONTACTS})
