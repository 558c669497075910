"""A hub among people who know nothing of it."""

from tests.daemon.people.guests.helpers import DAY_S, letters
from waypost.tools.radios.strangers import CHAT


def test_a_day_of_their_traffic_is_kept_as_chat_and_draws_no_answer_and_no_event(world, hub, ana):
    world.run(60)  # The hub introduces itself to its new guest.
    world.introductions.clear()
    before = hub.core.record.length
    world.run(DAY_S)
    said = [line["text"] for line in hub.call("chat.read")]
    unquoted = {text.partition(' (to "')[0] for text in said}
    assert len(said) > 100 and unquoted == {line.text for line in CHAT}
    assert '👍 (to "Moved the antenna to the…")' in said
    assert world.texts == world.introductions == world.aired == letters(hub) == []
    assert hub.core.record.length == before


def test_a_guests_mail_is_not_for_a_stranger_of_the_same_name(world, hub, ana, ben):
    assert [each["name"] for each in hub.call("guest.radios")].count("Ben") == 2
    ana.say(hub, "mail Ben the key is under the mat", wait_s=DAY_S)
    assert {sent.text.to for *_, sent in world.texts} == {ana.radio, ben.radio}
    assert ben.texts == ["Ana, just now: the key is under the mat"]
