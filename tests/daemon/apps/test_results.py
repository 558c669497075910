"""What apps keep, say and show is so."""

import json

import pytest

from tests.daemon.apps.helpers import (
    HOUR_S,
    alerts,
    app_grants,
    column,
    form_group,
    gather,
    install,
    press,
    problems,
    released,
    rows,
)
from tests.daemon.people.guests.helpers import enrol
from waypost.daemon.apps.library import is_outdated, library
from waypost.microapps import load
from waypost.providers.contract.errors import Refusal

WATER = {"item": "Water", "quantity": "120", "unit": "litres", "minimum": "50", "place": "Shed"}
WIDER = (
    library()["inventory"]
    .replace("version: 2", "version: 3")
    .replace("      place: text?", "      place: text?\n      colour: text?")
)


@pytest.fixture
def pair(world):
    return world.team("Ana", "Ben")


def share(pair, name, key="team", source=None):
    for node, other in zip(pair, ("Ben", "Ana"), strict=True):
        install(node, name, source, **{key: other})


def meet(pair):
    pair[0].world.meet(*pair, for_s=HOUR_S)


def shown(node, name, **more):
    return json.loads(node.call("app.view", name=name, **more))["children"]


def supplies(node):
    return [{key: row[key] for key in WATER} for row in rows(node, "inventory")]


@pytest.mark.parametrize("source", [None, released("inventory")], ids=["latest", "released"])
@pytest.mark.parametrize("has_heard", [True, False])
def test_a_recount_keeps_what_it_leaves_empty(world, pair, source, has_heard):
    ana, ben = pair
    share(pair, "inventory", source=source)
    press(ana, "inventory", "stock", **WATER)
    if has_heard:
        meet(pair)
    world.run(60)
    press(ben, "inventory", "stock", item="Water", quantity="80", unit="", place=" ")
    meet(pair)
    assert supplies(ana) == supplies(ben) == [WATER | {"quantity": "80"}]


def test_a_recount_after_a_removal_elsewhere_is_kept(world, pair):
    ana, ben = pair
    share(pair, "inventory")
    press(ana, "inventory", "stock", **WATER)
    meet(pair)
    press(ana, "inventory", "remove", what="Water")
    world.run(60)
    press(ben, "inventory", "stock", item="Water", quantity="80")
    meet(pair)
    assert supplies(ana) == supplies(ben) and column(ana, "inventory", "quantity") == ["80"]


def test_a_new_check_in_does_not_keep_the_last_ones_note(ana):
    install(ana, "check-in")
    press(ana, "check-in", "ok", note="at the ford")
    press(ana, "check-in", "home")
    assert column(ana, "check-in", "note") == [""]


def test_supplies_take_no_negative_amount(ana):
    install(ana, "inventory")
    press(ana, "inventory", "stock", **WATER)
    for button, values in [
        ("stock", WATER | {"quantity": "-1"}),
        ("stock", WATER | {"minimum": "-1"}),
        ("take", {"what": "Water", "amount": "-1"}),
        ("receive", {"what": "Water", "amount": "−1"}),
    ]:
        with pytest.raises(Refusal, match="too low; write 0 or more"):
            press(ana, "inventory", button, **values)
    with pytest.raises(Refusal, match=r"line 2.*too low"):
        ana.call("app.import", name="inventory", csv="item,quantity\nWater,(3)")
    assert supplies(ana) == [WATER]


def send(node, sender, subject):
    values = {"number": "7", "to": "EOC", "from": sender, "subject": subject, "message": "?"}
    press(node, "ics-213", "send", **values)


def replies(node):
    return {item["cells"][4]: item["cells"][-1] for item in shown(node, "ics-213")[0]["items"]}


def test_every_reply_shows_under_its_own_message(pair):
    ana, ben = pair
    share(pair, "ics-213", "net")
    send(ana, "Shelter", "Cots")
    ana.world.run(60)
    send(ben, "Depot", "Fuel")
    press(ana, "ics-213", "reply", number="7", reply="Yes")
    meet(pair)
    assert alerts(ben)[-1] == "Reply to Shelter's 7: Yes"
    with pytest.raises(Refusal, match="from Shelter and from Depot"):
        press(ben, "ics-213", "reply", number="7", reply="No")
    press(ben, "ics-213", "reply", number="7", reply="At 15:00", which="shelter")
    meet(pair)
    assert replies(ana) == replies(ben) == {"Cots": "Yes / At 15:00", "Fuel": ""}


def test_replies_stored_by_the_release_survive_and_cross_a_staggered_upgrade(pair):
    ana, ben = pair
    share(pair, "ics-213", "net", released("ics-213"))
    send(ana, "Shelter", "Cots")
    press(ana, "ics-213", "reply", number="7", reply="Yes")
    meet(pair)
    install(ana, "ics-213")
    press(ben, "ics-213", "reply", number="7", reply="No")
    meet(pair)
    assert "changes from Ben wait" in problems(ana)[0]
    install(ben, "ics-213")
    meet(pair)
    assert replies(ana) == replies(ben) == {"Cots": "Yes / No"}
    assert problems(ana) == problems(ben) == []


@pytest.mark.parametrize(
    ("name", "button", "values"),
    [
        ("inventory", "stock", WATER | {"item": "Baker’s yeast"}),
        ("positions", "report", {"latitude": "1", "longitude": "2", "note": "hut"}),
    ],
)
def test_records_stored_by_the_release_survive_the_upgrade(ana, name, button, values):
    install(ana, name, released(name))
    press(ana, name, button, **values)
    before = rows(ana, name)
    assert install(ana, name)["version"] == 2
    assert rows(ana, name) == before
    assert not is_outdated(load(library()[name], name).manifest.hash)


def test_a_record_whose_id_has_a_curled_quote_is_still_the_one_that_is_meant(ana, monkeypatch):
    install(ana, "inventory", released("inventory"))
    with monkeypatch.context() as as_released:
        as_released.setattr("waypost.microapps.wording._STRAIGHT", {})
        press(ana, "inventory", "stock", item="Baker’s yeast", quantity="5")
    install(ana, "inventory")
    press(ana, "inventory", "stock", item="Baker's yeast", quantity="4")
    press(ana, "inventory", "take", what="baker’s yeast", amount="1")
    assert column(ana, "inventory", "quantity") == ["3"]


@pytest.mark.parametrize(
    ("name", "button", "values"),
    [
        ("roll-call", "excuse", {"who": "Zed"}),
        ("help-request", "close", {"who": "Zed"}),
        ("check-in", "take_off", {"who": "Zed"}),
        ("bulletin-board", "withdraw", {}),
        ("positions", "forget", {}),
        ("checklist", "clear", {}),
    ],
)
def test_a_form_that_matches_no_record_says_so(ana, name, button, values):
    install(ana, name)
    with pytest.raises(Refusal, match="Nothing was changed"):
        press(ana, name, button, **values)


def test_a_guest_hears_recorded_only_of_what_was_kept_and_passed_on(pair):
    hub = pair[0]
    relay = "{keywords: tell, guests: yes, do: {run: message.send, with: {to: Ben, text: Hi}}}"
    install(hub, "relay", f"name: relay\nforms: {{tell: {relay}}}")
    install(hub, "check-in", coordinator="Ben")
    install(hub, "bulletin-board")
    install(hub, "roll-call", team="Ben")
    cleo = enrol(hub, "Cleo")

    def says(text):
        return cleo.say(hub, text)[-1]

    assert says("tell") == "The hub is passing it on."
    says("bulletin board")
    assert says("2") == "Nothing was changed: there was nothing to do."
    hub.call("authority.halt", halted=True)
    assert says("ok") == says("here") == "The hub has it, but has not passed it on yet."
    assert "not shared yet" in press(hub, "roll-call", "here")["problems"][0]
    hub.call("authority.halt", halted=False)
    for grant in app_grants(hub):
        hub.call("grant.revoke", id=grant["id"])
    assert says("ok") == "The hub has it, but could not pass it on."
    assert says("tell").startswith("Not done")


def test_records_made_before_a_teammate_was_named_reach_them(world):
    ana, ben, cleo = nodes = world.team("Ana", "Ben", "Cleo")
    gather(*nodes)
    form_group(ben, cleo)
    for node in (ben, cleo):
        install(node, "inventory", team="Ana")
    install(ana, "inventory")
    press(ana, "inventory", "stock", **WATER)
    ana.call("group.change", name="crew", add=["Ben"])
    install(ana, "inventory", team="crew")
    world.run(HOUR_S)
    assert (supplies(ben), supplies(cleo)) == ([WATER], [])
    ana.call("group.change", name="crew", add=["Cleo"])
    install(ana, "inventory")
    world.run(HOUR_S)
    assert supplies(cleo) == [WATER]
    aired = len(world.aired)
    install(ana, "inventory")
    world.run(60)
    assert len(world.aired) == aired


def test_after_a_rollback_the_nodes_agree_and_nothing_waits(pair):
    ana, ben = pair
    share(pair, "inventory")
    for item in ("Water", "Cots"):
        press(ana, "inventory", "stock", **WATER | {"item": item})
    meet(pair)
    install(ana, "inventory", WIDER)
    press(ana, "inventory", "stock", item="Rope", quantity="3")
    press(ana, "inventory", "remove", what="Cots")
    press(ana, "inventory", "take", what="Water", amount="10")
    press(ben, "inventory", "take", what="Water", amount="1")
    meet(pair)
    assert "changes from Ana wait" in problems(ben)[0]
    ana.call("app.rollback", name="inventory")
    meet(pair)
    assert supplies(ana) == supplies(ben)
    assert {r["item"]: r["quantity"] for r in supplies(ben)} == {"Water": "109", "Rope": "3"}
    assert problems(ana) == problems(ben) == []


def test_a_late_upgrade_does_not_empty_the_new_field(world, pair):
    ana, ben = pair
    share(pair, "inventory")
    press(ana, "inventory", "stock", **WATER)
    meet(pair)
    install(ana, "inventory", WIDER)
    press(ana, "inventory", "stock", **WATER, colour="blue")
    world.run(60)
    press(ben, "inventory", "take", what="Water", amount="1")
    install(ben, "inventory", WIDER)
    meet(pair)
    for node in pair:
        assert [(r["quantity"], r["colour"]) for r in rows(node, "inventory")] == [("119", "blue")]


def test_a_review_with_no_inputs_finds_no_change_in_an_installed_app(pair):
    ana = pair[0]
    ana.call("group.change", name="crew", add=["Ben"])
    install(ana, "check-in", team="crew", interval="3h")
    asks_more = library()["check-in"].replace("inputs:\n", "inputs:\n  pin: text\n", 1)
    for source in (None, asks_more):
        review = ana.call("app.review", name="check-in", source=source)
        assert review["changes"] == ["Its authority is unchanged."]


def test_an_install_does_not_replace_a_version_that_its_reviewer_never_saw(ana):
    seen = install(ana, "inventory")["hash"]
    install(ana, "inventory", WIDER)
    for replaces in (seen, ""):
        with pytest.raises(Refusal, match="changed elsewhere"):
            ana.call("app.install", name="inventory", inputs={}, replaces=replaces)


def test_times_are_read_and_shown_in_the_zone_of_the_device(ana):
    install(ana, "ics-213")
    values = {"number": "1", "to": "A", "from": "B", "subject": "C", "message": "D"}
    values["date"] = "2026-07-16 14:30"
    ana.call("app.press", name="ics-213", button="send", values=values, utc_offset_s=2 * HOUR_S)
    dates = [
        shown(ana, "ics-213", utc_offset_s=hours * HOUR_S)[0]["items"][0]["cells"][1]
        for hours in (2, -5)
    ]
    assert dates == ["2026-07-16 14:30", "2026-07-16 07:30"]


def test_positions_are_measured_from_this_nodes_owner(pair):
    ana, ben = pair
    share(pair, "positions")
    press(ben, "positions", "report", latitude="10", longitude="20")
    enrol(ben, "Cleo").say(ben, "pos 10.2; 20")
    meet(pair)

    def distances(node):
        board = shown(node, "positions")[0]
        return [item["cells"][1] for item in board["items"]], board["notice"]

    assert distances(ana) == (
        ["10, 20", "10.2, 20"],
        "This node's position is not known, so no distances are shown.",
    )
    press(ana, "positions", "report", latitude="10.1", longitude="20")
    assert distances(ana) == (
        ["11.1 km S (180°)", "11.1 km N (0°)", "10.1, 20"],
        "Measured from Ana, just now.",
    )


@pytest.mark.parametrize(
    "typed", ["Check-In.", " check in ", "“check‑in”", "ＣＨＥＣＫ－ＩＮ", "chéck-in"]
)
def test_an_app_is_found_however_its_name_is_typed(ana, typed):
    install(ana, typed)
    assert press(ana, typed, "ＯＫ.", Note="here")["changed"] == 1
    assert ana.call("app.history", name=typed) and ana.call("app.remove", name=typed)


CAFE = """\
name: orders
forms:
  order:
    keywords: [café au lait, "i'm in"]
    guests: yes
    fields: {dish: "Crème brûlée | Chef's pie", hot: yesno}
    do: {reply: $dish $hot}
"""


@pytest.mark.parametrize(
    ("texts", "reply"),
    [
        (["Cafe au lait creme brulee.; Yes."], "Crème brûlée yes"),
        (["I’m in.", "“Chef’s pie” ", "ＮＯ"], "Chef's pie no"),
        (["Ｏｒｄｅｒｓ。", "１.", "2.", "y"], "Chef's pie yes"),
        (["I’m in chef’s pie; no"], "Chef's pie no"),
    ],
)
def test_keywords_and_choices_match_however_a_phone_writes_them(ana, texts, reply):
    install(ana, "orders", CAFE)
    guest = enrol(ana, "Cleo")
    assert [guest.say(ana, text) for text in texts][-1] == [reply]
