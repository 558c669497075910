from importlib.resources import files

from waypost.microapps import parse_manifest

ACTIONS = {
    "message.send": {"properties": {"to": {}, "text": {}}, "required": ["to", "text"]},
    "reminder.create": {"properties": {"text": {}, "when": {}}, "required": ["text", "when"]},
}
QUERIES = {
    "mail.inbox": ["id", "from", "text", "age_s"],
    "mail.outbox": ["id", "to", "text", "state", "reason", "age_s"],
}
CHECK_IN = (files("waypost.microapps.library") / "check-in.yaml").read_text("utf-8")

SMALL = """\
format: 1
name: gate
title: Gate
inputs:
  owner: {type: contact}
view:
  - type: actions
    buttons:
      open:
        label: Open
        fields:
          note: {optional: yes}
        action: message.send
        args:
          to: $owner
          text: Open. $note
  - type: table
    label: Heard
    query: mail.inbox
    columns:
      - {label: Text, field: text}
"""


def parse(source):
    return parse_manifest(source, "app.yaml", ACTIONS, QUERIES)


def edited(old, new):
    assert SMALL.count(old) == 1
    return SMALL.replace(old, new)
