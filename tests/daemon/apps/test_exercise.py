import random

from tests.daemon.apps.helpers import (
    HOUR_S,
    accept,
    alerts,
    form_group,
    gather,
    install,
    press,
    rows,
)
from tests.daemon.people.guests.helpers import enrol


def test_an_exercise_on_three_nodes_with_guests_over_a_lossy_radio(world):
    eoc, shelter, depot = nodes = world.team("EOC", "Shelter", "Depot")
    rng = random.Random(213)
    world.is_lost = lambda: rng.random() < 0.2
    form_group(*nodes)
    gather(*nodes)

    for name, key in [("ics-213", "net"), ("check-in", "team")]:
        install(eoc, name, **{key: "crew"})
        eoc.call("app.share", name=name, to="crew")
        world.run(2 * HOUR_S)
        for node in (shelter, depot):
            assert name not in [app["name"] for app in node.call("app.list")]
            assert accept(node, **{key: "crew"})["signer"] == "EOC"
    install(eoc, "ics-309")
    press(eoc, "ics-309", "open", incident="Flood", period="Day 1", net="County", operator="Maya")

    ana, ben, cleo = enrol(shelter, "Ana"), enrol(shelter, "Ben"), enrol(depot, "Cleo")
    for guest in (ana, ben, cleo):
        assert guest.say(guest.near[0], "ok") == ["Recorded."]
    for text in ["ics213", "007", "Flood", "EOC", "Shelter", "Cots", "-", "=40 cots\nby dark", "-"]:
        said = ana.say(shelter, text)
    assert said == ["Recorded."]
    world.run(HOUR_S / 2)

    [message] = rows(eoc, "ics-213", "messages")
    assert (message["number"], message["by"]) == ("007", "Ana")
    press(eoc, "ics-213", "reply", number="007", reply="NO")
    for sender, to, summary in [("Shelter", "EOC", "=40 cots\nby dark"), ("EOC", "Shelter", "NO")]:
        press(
            eoc, "ics-309", "entry", to=to, from_number="007", summary=summary, **{"from": sender}
        )
    world.run(HOUR_S / 2)
    assert "Reply to 007: NO" in alerts(shelter)

    ana.say(shelter, "ok still here")
    cleo.say(depot, "back home")
    shelter.power_cut(60)
    world.run(1.5 * HOUR_S)
    assert [text for text in alerts(eoc) if "overdue" in text] == [
        "Ben is overdue, last heard 2 h ago."
    ]
    for name, records in [("ics-213", "messages"), ("ics-213", "replies"), ("check-in", None)]:
        assert (
            rows(eoc, name, records) == rows(shelter, name, records) == rows(depot, name, records)
        )

    log = [(row["from"], row["from_number"], row["summary"]) for row in rows(eoc, "ics-309")]
    assert log == [("Shelter", "007", "'=40 cots\nby dark"), ("EOC", "007", "NO")]
