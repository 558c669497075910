"""A guest's hourly limits are counted in the ledger."""

from tests.daemon.people.guests.helpers import HOUR_S
from waypost.daemon.people.guests.incoming import (
    COMMANDS_EACH,
    STRANGERS_CHATS,
    STRANGERS_COMMANDS,
    URGENT_EACH,
)
from waypost.providers.contract.texts import RadioNotice, TextHeard


def test_a_restart_refills_no_limit(world, hub):
    zed = world.handset("Zed", hub)
    for _ in range(COMMANDS_EACH[False]):
        assert zed.say(hub, "inbox") == ["No new mail."]
    hub.hear(RadioNotice("Weak key"))
    hub.power_cut()
    hub.hear(RadioNotice("Weak key"))
    assert hub.texts() == ["Weak key"]
    assert zed.say(hub, "inbox")[0].startswith("Too many requests")
    assert zed.say(hub, "inbox") == []
    world.run(HOUR_S)
    assert zed.say(hub, "inbox") == ["No new mail."]


def test_past_the_strangers_shared_limits_no_crowd_causes_a_write(hub):
    def crowd(numbers, text):
        def hear(core):
            for number in numbers:
                heard = TextHeard(number, text, number.to_bytes(32))
                core.on_link_event(next(iter(core.links)), heard)

        hub.do(hear)

    crowd(range(1, STRANGERS_COMMANDS + 1), "status")
    crowd(range(1, STRANGERS_CHATS + 1), "nice day")
    hub.world.run(1200)  # The replies have gone or been given up.
    length, changes = hub.core.record.length, hub.core.record.one("SELECT total_changes()")[0]
    for text in "status", "nice day":
        crowd([*range(1000, 1100), *[7] * 50], text)
    assert hub.core.record.length == length
    assert hub.core.record.one("SELECT total_changes()")[0] == changes


def test_a_limit_holds_while_the_disk_takes_no_writes_and_after_it(world, hub, ana):
    world.run(60)
    hub.disk.fail()
    hub.power_cut()
    for _ in range(URGENT_EACH):
        assert ana.say(hub, "sos cancel") == ["You have no open call at this hub."]
    assert ana.say(hub, "sos cancel")[0].startswith("Too many requests")
    assert "has your call" in ana.say(hub, "sos")[0]
    hub.disk.mend()
    world.run(60)
    hub.power_cut()
    assert ana.say(hub, "sos cancel") == []
