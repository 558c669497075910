import pytest

from tests.daemon.apps.helpers import HOUR_S, column, install, press, problems, rows
from tests.daemon.people.guests.helpers import enrol
from waypost.daemon.apps.library import library
from waypost.daemon.apps.service import Apps
from waypost.microapps.surfaces import radio


@pytest.fixture
def hub(world):
    hub = world.node("Base")
    for name in ("check-in", "ics-213", "bulletin-board"):
        install(hub, name)
    return hub


@pytest.fixture
def says(hub):
    guest = enrol(hub, "Ana")
    return lambda *texts: "".join([guest.say(hub, text) for text in texts][-1])


@pytest.mark.parametrize(
    ("text", "status", "note"),
    [
        ("ok", "OK", ""),
        ("OK!", "OK", ""),
        ("Ok, at the ford", "OK", "at the ford"),
        ("Delayed twisted knee", "delayed", "twisted knee"),
        ("back home.", "home", ""),
    ],
)
def test_a_keyword_is_a_whole_check_in(hub, says, text, status, note):
    assert says(text) == "Recorded."
    assert [(r["by"], r["status"], r["note"]) for r in rows(hub, "check-in")] == [
        ("Ana", status, note)
    ]


def test_other_texts_stay_chat_and_a_menu_captures_none(world, hub, says):
    assert "apps" in says("help") and "check-in: ok, delayed" in says("apps")
    assert "1 OK" in says("Check in")
    assert "Mail waiting" in says("status")
    assert [says(text) for text in ("Need: water!", "okay then", "9")] == ["", "", ""]
    world.run(HOUR_S)
    assert says("1") == ""
    assert hub.texts() == ["Need: water!", "okay then", "9", "1"] and rows(hub, "check-in") == []


def test_a_form_is_answered_question_by_question_and_a_slip_is_mended(hub, says):
    press(
        hub, "ics-213", "send", number="007", to="A", subject="B", message="Secret", **{"from": "C"}
    )
    assert "Secret" not in says("ics-213")
    assert "007 is taken" in says("1", "007", "-", "ok", "1", "0", "-", "Two\nlines", "NO")
    assert says("edit 1", "008") == "Recorded."
    row = rows(hub, "ics-213", "messages")[-1]
    typed = [row[key] for key in ("number", "to", "from", "subject", "message", "approved_by")]
    assert typed == ["008", "ok", "1", "0", "Two\nlines", "NO"]
    assert says("ics213 009", "cancel", "ok") == "Recorded."
    assert (len(rows(hub, "ics-213", "messages")), len(rows(hub, "check-in"))) == (2, 1)


def test_a_form_that_is_removed_or_closed_midway_takes_nothing(hub, says):
    says("ics213 1")
    install(hub, "ics-213", library()["ics-213"].replace("    guests: yes\n", ""))
    assert says("EOC") == "That form is gone; nothing was sent."
    says("post")
    hub.call("app.remove", name="bulletin-board")
    assert says("Soup at six") == "That form is gone; nothing was sent."


def test_a_guest_gets_the_pages_that_the_preview_shows(hub, says):
    for n in range(9):
        press(hub, "bulletin-board", "post", notice=f"Notice {n} of a rather busy board")
    view = hub.core[Apps].runner.view(hub.core[Apps].installed.store("bulletin-board"), guest=True)
    pages = radio.pages(view)
    assert len(pages) > 2
    assert [says("bulletin-board"), *(says("more") for _ in pages[1:])] == pages


def test_a_stranger_may_look_but_needs_a_grant_to_write(world, hub):
    stranger = world.handset("Base", hub)
    assert "Reply 1" in stranger.say(hub, "bulletin board")[0]
    assert "not enrolled" in stranger.say(hub, "ok")[0]
    hub.call("grant.give", action="app.use", who="any guest", tier=4, fields=["bulletin-board"])
    assert "not enrolled" in stranger.say(hub, "ok")[0]
    stranger.say(hub, "post Dog found")
    assert column(hub, "bulletin-board", "by") == [stranger.radio.id]
    assert rows(hub, "check-in") == []


def test_no_app_takes_over_a_word_in_silence(hub, says):
    install(hub, "x", "name: x\nforms: {a: {keywords: [sos, ok], guests: yes, do: {reply: Mine}}}")
    assert "The hub has your call" in says("sos") and says("ok") == "Recorded."
    assert [text.split(";")[0] for text in problems(hub)] == [
        "the keyword 'sos' is one of the hub's own commands",
        "the keyword 'ok' goes to check-in",
    ]


def test_the_library_can_be_installed_together(hub):
    hub.call("sensor.add", name="air", source="radio", field="temperature")
    needs = {"threshold-alarm": {"sensor": "air"}, "weather": {"thermometer": "air"}}
    for name in library():
        install(hub, name, **needs.get(name, {}))
    assert problems(hub) == []
    assert hub.world.handset("Passer-by", hub).say(hub, "Weather") == ["There is no reading yet."]
