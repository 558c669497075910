"""Anyone can send from the number that a guest's key would give them on firmware 2.8."""

import pytest

from tests.daemon.people.guests.helpers import HOUR_S, outcome
from waypost.daemon.people.service import People
from waypost.mesh import Heard
from waypost.providers.contract.keys import Listed
from waypost.providers.contract.texts import TextHeard

pytestmark = pytest.mark.parametrize("strangers", [False, True], ids=["alone", "in a crowd"])


def forge_moves(hub, *handsets):
    hub.world.run(60)
    for handset in handsets:
        hub.hear(Heard(handset.radio.upgraded.number, 0))


def test_mail_and_an_ordinary_alert_get_past_a_forged_move(world, hub, ana):
    pocket, stranger = world.handset("Pocket", hub), world.handset("Cy", hub)
    hub.call("notify.radio", name="Pocket")
    forge_moves(hub, ana, pocket, stranger)
    message = hub.send("Ana", "soup")
    hub.send(stranger.radio.upgraded.id, "hello")
    hub.act("notify", text="gate open")
    world.run(600)
    assert [each.rpartition(": ")[2] for each in ana.texts + stranger.texts] == ["soup", "hello"]
    assert pocket.texts == ["gate open"]
    assert outcome(hub, message)[0] == "provider_accepted"


def test_a_guest_who_has_long_been_silent_is_sought_under_their_own_number(world, hub, ana):
    world.run(HOUR_S)
    forge_moves(hub, ana)
    hub.send("Ana", "soup")
    world.run(600)
    assert len(ana.texts) == 1


@pytest.mark.parametrize("is_forged", [True, False])
@pytest.mark.parametrize("since", ["nothing", "a failed turn", "a restart"])
def test_an_unproved_move_is_followed_but_never_stored(world, hub, is_forged, since):
    handsets = pocket, ana = [world.handset(name, hub) for name in ("Pocket", "Ana")]
    before = [each.radio for each in handsets]
    forge_moves(hub, *handsets)
    for handset in [] if is_forged else handsets:
        handset.radio = handset.radio.upgraded
    if since == "a failed turn":
        hub.core.stale = True
    elif since == "a restart":
        hub.power_cut()
        hub.hear(Listed((*(each.upgraded for each in before), *before)))
    hub.call("notify.radio", name="Pocket")
    hub.call("guest.add", name="Ana")
    assert list(hub.core[People].guests.pins.keys.radios) == before
    hub.send("Ana", "soup")
    hub.act("notify", text="gate open")
    world.run(600)
    assert (len(ana.texts), pocket.texts) == (1, ["gate open"])


@pytest.mark.parametrize("restarts", [False, True])
def test_a_proved_number_outranks_the_radios_table(world, hub, ana, restarts):
    forge_moves(hub, ana)
    ana.say(hub, "hello", HOUR_S)
    if restarts:
        hub.power_cut()
    hub.hear(Listed((ana.radio.upgraded, ana.radio)))
    hub.send("Ana", "soup")
    world.run(600)
    assert [sent.text.to for *_, sent in world.texts] == [ana.radio]


def test_an_upgrade_after_a_proof_is_found_though_only_the_table_shows_it(world, hub, ana):
    ana.say(hub, "hello", HOUR_S)
    before, ana.radio = ana.radio, ana.radio.upgraded
    hub.power_cut()
    hub.hear(Listed((before, ana.radio)))
    hub.send("Ana", "soup")
    world.run(600)
    assert len(ana.texts) == 1


def test_the_owners_ack_proves_their_number(world, hub):
    pocket = world.handset("Pocket", hub)
    hub.call("notify.radio", name="Pocket")
    forge_moves(hub, pocket)
    hub.hear(TextHeard(pocket.radio.number, "ack", pocket.radio.key))
    world.run(600)
    assert [sent.text.to for *_, sent in world.texts] == [pocket.radio]


def test_a_sensor_is_listed_under_its_radios_new_id(world, hub):
    shed = world.handset("Shed", hub)
    hub.call("sensor.add", name="shed", source=shed.radio.id, field="temperature")
    for radio in shed.radio, shed.radio.upgraded:
        world.run(60)
        hub.hear(Heard(radio.number, 0))
        assert [each["origin"] for each in hub.call("sensor.list")] == [f"{radio.id} temperature"]
