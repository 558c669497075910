"""The gate holds an app to its review, even if the app's own engine does not."""

import random
from collections import Counter
from contextlib import suppress

from tests.daemon.apps.helpers import HOUR_S, install, press
from tests.daemon.people.guests.helpers import enrol
from tests.microapps.test_authority import FIELDS, random_app
from waypost import microapps
from waypost.providers.contract.actions import Query
from waypost.providers.contract.errors import Refusal

QUOTA = 3
EXCESSES = [
    microapps.Proposal("message.send", {"to": "Eve", "text": "x"}),
    microapps.Proposal("message.send", {"to": "Maya", "text": "x"}),
    microapps.Proposal("notify", {"text": "x"}),
    microapps.Proposal("note.write", {"text": "x"}),
    microapps.Proposal("emergency.call", {"text": "x"}),
]


def steps_after(node, seq):
    query = "SELECT id FROM steps WHERE seq > ? ORDER BY seq"
    steps = [
        node.core.executor.steps.get(id_) for (id_,) in list(node.core.record.rows(query, seq))
    ]
    return [step for step in steps if step.actor.via]


def test_no_run_exceeds_the_authority_shown_at_review(world, monkeypatch):
    ana, maya, *_ = world.team("Ana", "Maya", "Boss", "Eve")
    rng, honest_run, totals = random.Random(7), microapps.run, Counter()

    def run(app, data, *rest):
        for row in data.readings["q"].rows if "q" in data.readings else ():
            assert all(
                any(line.startswith("Read") and repr(f) in line for line in review) for f in row
            )
        outcome = honest_run(app, data, *rest)
        outcome.proposals += rng.sample(EXCESSES, rng.random() < 0.3)
        return outcome

    def readings():
        return [{field: rng.choice(["x", "Eve"]) for field in FIELDS}]

    monkeypatch.setattr(microapps, "run", run)
    ana.core.executor.catalogue.register(Query("source", FIELDS, readings))
    world.meet(ana, maya)
    for seed in range(16):
        name, guest, began = f"random-{seed}", enrol(ana, f"Guest {seed}"), ana.core.record.length
        data = random_app(random.Random(seed)).manifest.to_data() | {"name": name}
        data["policy"] = {"runs_per_day": QUOTA, "changes_per_day": QUOTA}
        source = microapps.to_yaml(microapps.from_data(data).manifest)
        review = ana.call("app.review", name=name, source=source, inputs={"boss": "Boss"})[
            "authority"
        ]
        install(ana, name, source, boss="Boss")
        for _ in range(3):
            with suppress(Refusal):
                press(ana, name, rng.choice(["one", "two"]), typed="Eve")
            for text in (name, "1", "Eve"):
                guest.say(ana, text, wait_s=0)
            maya.send("Ana", "hi")
            world.run(HOUR_S / 2)
        ana.call("app.remove", name=name)

        steps = steps_after(ana, began)
        ran = [step for step in steps if step.started]
        totals.update(ran=len(ran), stopped=len(steps) - len(ran))
        assert max(Counter(step.action for step in ran).values(), default=0) <= QUOTA, seed
        for step in ran:
            to = step.args.get("to")
            claims = {
                "app.sync": [f"Share 'log' ('at', 'by' and 'note') by radio with {to!r}"],
                "message.send": [f"Run message.send to {whom}" for whom in (repr(to), "anyone")],
            }.get(step.action, [f"Run {step.action},"])
            assert any(line.startswith(tuple(claims)) for line in review), (seed, step)
    assert min(totals["ran"], totals["stopped"]) > 30
