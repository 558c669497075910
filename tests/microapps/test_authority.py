import random
from dataclasses import replace

import pytest

from tests.microapps.helpers import LIBRARY, parse
from waypost.microapps import (
    Mail,
    Person,
    Reading,
    Sandbox,
    Submit,
    Tick,
    authority,
    diff,
    from_data,
)
from waypost.providers.contract.errors import Refusal

ALARM = """\
name: alarm
inputs: {team: contact}
queries:
  tank: {from: sensors.tank, fields: {value: number, unit: text, name: text}}
records:
  lows: {fields: {level: number}}
rules:
  - when: tank.value < 20
    do:
      - {run: message.send, with: {to: Maya, text: Tank low}}
      - {add: lows, with: {level: $tank.value}}
view:
  - {metric: tank.unit, label: Unit}
policy: {runs_per_day: 5}
"""


def reviewed(source):
    return authority(parse(source), {"team": "Crew"})


def test_the_review_is_in_plain_words_and_names_only_the_fields_used():
    assert reviewed(ALARM).describe() == [
        "Run message.send to 'Maya', by itself.",
        "Reveal 'value' of sensors.tank through message.send to 'Maya'.",
        "Run message.send at most 5 times a day.",
        "Read 'unit' and 'value' of sensors.tank.",
        "Keep up to 10000 records in 'lows'.",
        "Act by itself as 'sensors.tank' changes or time passes.",
        "Keep this authority for 366 days.",
    ]


@pytest.mark.parametrize(
    ("old", "new", "topic", "words"),
    [
        ("Maya", "$team", "destination", "to 'Crew'"),
        ("Maya", "$tank.unit", "destination", "anyone it chooses"),
        ("Maya", "Maya$team", "destination", "anyone it chooses"),
        ("Tank low", "$tank.unit", "data", "'unit' and 'value' of sensors.tank through"),
        ("day: 5", "day: 6", "spend", "6 times"),
        ("lows: {", "lows: {share: team, ", "sharing", "by radio with 'Crew'"),
        ("lows: {", "lows: {share: team, ", "data", "'value' of sensors.tank to 'Crew'"),
        ("when: tank.value < 20", "every: 1s", "background", "every 1m"),
        ("metric: tank.unit", "metric: tank.name", "provider", "'name' and 'value'"),
        ("label: Unit", "guests: yes", "guests", "unsealed, 'unit' of sensors.tank"),
    ],
)
def test_any_change_of_authority_reopens_review(old, new, topic, words):
    change = diff(reviewed(ALARM), reviewed(ALARM.replace(old, new)))
    assert change.needs_review
    assert any(claim.topic == topic and words in claim.text for claim in change.added)


def test_a_new_threshold_or_wording_does_not():
    change = diff(reviewed(ALARM), reviewed(ALARM.replace("20", "30").replace("Tank low", "Low")))
    assert (change.needs_review, change.describe()) == (False, ["Its authority is unchanged."])


def test_data_is_followed_through_a_records_key():
    source = """
    name: a
    queries: {tank: {from: sensors.tank, fields: {unit: text}}}
    records: {seen: {key: word, fields: {word: text}}}
    rules: {every: 1h, do: {add: seen, with: {word: $tank.unit}}}
    view: {text: $seen.id, guests: yes}
    """
    assert "Show guests, unsealed, 'unit' of sensors.tank." in reviewed(source).describe()


def test_an_input_left_empty_grants_nothing():
    app = parse(LIBRARY["check-in"])
    granted = authority(app, app.bind({}))
    assert ([use.action for use in granted.actions], granted.shares) == (["notify"], ())


FIELDS = ["alpha", "beta", "gamma"]


def random_app(rng):
    """Every way that a value can travel: through conditions, values, state and records."""

    def value(*more):
        field = rng.choice(FIELDS)
        filtered = f"where(q, {field} == 'x').{rng.choice(FIELDS)}"
        return rng.choice([f"q.{field}", filtered, "kept", "derived", "log.note", "'x'", *more])

    def maybe_if():
        return {"if": f"{value()} == 'x'"} if rng.random() < 0.3 else {}

    def steps(*more):
        def text():
            return f"${{{value(*more)}}}"

        to = rng.choice(["Maya", "$boss", "$boss", "$nobody", text()])
        chosen = f"note != either({value()}, '')"
        kinds = [
            {"run": "message.send", "with": {"to": to, "text": text()}},
            {"run": "notify", "with": {"text": text()}},
            {"set": {"kept": text()}},
            {"add": "log", "with": {"note": text()}},
            {"update": "log", "where": chosen, "with": {"note": text()}},
            {"remove": "log", "where": chosen},
            *([{"reply": text()}, {"refuse": text()}] if "typed" in more else []),
        ]
        return [rng.choice(kinds) | maybe_if() for _ in range(2)]

    def form():
        do = [{"reply": "$typed"}, *steps("typed")]
        return {"guests": rng.random() < 0.5, "fields": {"typed": "text"}, "do": do}

    def component():
        return {"metric": value(), "guests": rng.random() < 0.3} | maybe_if()

    triggers = [{"when": f"{value()} == 'x'"}, {"changed": value()}, {"every": "1h"}]
    triggers += [{"message": "*"}, {"added": "log"}]
    return from_data(
        {
            "name": "random",
            "inputs": {"boss": "contact", "nobody": "contact?"},
            "queries": {"q": {"from": "source", "fields": dict.fromkeys(FIELDS, "text")}},
            "state": {"kept": "text?"},
            "records": {"log": {"fields": {"note": "text?"}, "share": "boss"}},
            "values": {"derived": f"q.{rng.choice(FIELDS)}"},
            "forms": {"one": form(), "two": form()},
            "rules": [rng.choice(triggers) | {"do": steps()}],
            "view": [component(), {"group": [component()]} | maybe_if()],
        }
    )


def play(app, seed, altered=None):
    """All that leaves the node, by the way it leaves, with one field's values changed."""
    rng, box, seen = random.Random(seed), Sandbox(app, {"boss": "Boss"}), {}
    for turn in range(12):
        rows = [{field: rng.choice("xy") for field in FIELDS} for _ in range(2)]
        rows = [row | {altered: "z"} if altered else row for row in rows]
        clock = replace(box.data.clock, now=box.data.clock.now + 2000)
        box.data = replace(box.data, clock=clock, readings={"q": Reading(rows)})
        submit = Submit(rng.choice(["one", "two"]), {"typed": "Eve"})
        event, guest = rng.choice([submit, submit, Tick(), Mail("hi")]), rng.random() < 0.5
        outcomes = [box.run(Tick())]
        try:
            outcomes.append(box.run(event, Person("P", guest)))
            told = outcomes[-1].replies
            if guest and event is submit:
                seen.setdefault("guest forms", []).append(submit.form)
        except Refusal as refusal:
            told = str(refusal)
        seen.setdefault("guests", []).append((guest and told, box.view(guest=True)))
        for outcome in outcomes:
            for proposal in outcome.proposals:
                seen.setdefault(proposal.action, []).append((turn, proposal.args))
            seen.setdefault("'log'", []).extend((turn, c.values) for c in outcome.changes)
    return seen


def test_no_run_exceeds_the_authority_shown_at_review():
    sent = leaks = 0
    for seed in range(120):
        app = random_app(random.Random(seed))
        review = authority(app, app.bind({"boss": "Boss"}))
        seen, uses = play(app, seed), {use.action: use for use in review.actions}
        assert set(seen.get("guest forms", ())) <= set(review.guest_forms), seed
        for action in seen.keys() & {"message.send", "notify"}:
            allowed = uses[action].destinations
            for _, args in seen[action]:
                sent += 1
                assert allowed is None or args.get("to") in (allowed or [None]), seed
        for field in FIELDS:
            other = play(app, seed, altered=field)
            if other != seen:
                assert field in review.queries[0].fields, seed
            for way in ["message.send", "notify", "'log'", "guests"]:
                if other.get(way) != seen.get(way):
                    leaks += 1
                    lines = [c.text for c in review.claims if c.topic in ("data", "guests")]
                    assert any(way in line and repr(field) in line for line in lines), (seed, way)
    assert min(sent, leaks) > 100
