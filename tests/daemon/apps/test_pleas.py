import pytest

from tests.daemon.apps.helpers import (
    HOUR_S,
    alerts,
    app_grants,
    column,
    gather,
    install,
    press,
    released,
    rows,
)
from tests.daemon.people.guests.helpers import enrol
from waypost.daemon.apps.library import library
from waypost.daemon.kernel.callers.clients import Kind, Rights
from waypost.providers.contract.errors import Refusal

PLEAS = [("check-in", "help", "need help"), ("help-request", "ask", "request")]
MAYDAY = """\
name: zulu
forms:
  call: {keywords: [rescue, come quick], guests: yes, calls_for_help: yes, do: {refuse: Broken}}
"""


@pytest.fixture
def team(world):
    gather(*(nodes := world.team("Hub", "Base", "Cleo")))
    return nodes


def calls(node):
    return [call for call in node.call("emergency.list") if not call["stood_down"]]


def cripple(hub):
    for grant in app_grants(hub):
        hub.call("grant.revoke", id=grant["id"])
    hub.call("authority.halt", halted=True)


def token(hub, *allow):
    hub.call("token.new", name="assistant", allow=allow)
    return hub.core.clients.named("assistant").principal


def device(hub, name, *allow):
    hub.do(lambda core: core.clients.admit(Kind.DEVICE, name, Rights()))
    hub.call("token.allow", name=name, allow=allow)
    return hub.core.clients.named(name).principal


@pytest.mark.parametrize(("app", "button", "word"), PLEAS)
def test_a_guests_plea_is_one_call_though_the_app_has_no_grants(world, team, app, button, word):
    hub, base, _ = team
    for node, other in [(hub, "Base"), (base, "Hub")]:
        install(node, app, team=other)
    ana = enrol(hub, "Ana")
    for grant in app_grants(hub):
        hub.call("grant.revoke", id=grant["id"])
    [answer] = ana.say(hub, word)
    assert "has your call" in answer and len(rows(hub, app)) == 1
    install(hub, app)
    world.run(HOUR_S)
    for node in (hub, base):
        [call] = calls(node)
        assert "Ana" in call["summary"]
        assert len(rows(node, app)) == 1
    assert alerts(base) == []


@pytest.mark.parametrize(
    ("app", "word", "field"),
    [
        ("help-request", "request", "need"),
        ("check-in", "Need help", "note"),
    ],
)
def test_a_pleas_words_reach_both_the_call_and_the_board(team, app, word, field):
    hub = team[0]
    install(hub, app)
    enrol(hub, "Ana").say(hub, f"{word} twisted knee")
    [call] = calls(hub)
    assert "twisted knee" in call["text"] and column(hub, app, field) == ["twisted knee"]


def test_a_plea_goes_through_when_the_apps_quota_is_spent(team):
    hub = team[0]
    source = library()["check-in"].replace("runs_per_day: 100", "runs_per_day: 1")
    install(hub, "check-in", source, coordinator="Base")
    ana = enrol(hub, "Ana")
    assert [ana.say(hub, "ok")[0] for _ in range(2)][-1].endswith("could not pass it on.")
    assert "has your call" in ana.say(hub, "need help")[0] and len(calls(hub)) == 1


def test_a_plea_from_a_menu_needs_no_quota(team):
    install(hub := team[0], "check-in")
    ana = enrol(hub, "Ana")
    for _ in range(41):
        ana.say(hub, "check-in", wait_s=10)
    assert "has your call" in "".join(ana.say(hub, "3", wait_s=60))
    assert "Need help" in calls(hub)[0]["text"]


def test_an_apps_word_before_a_chore_does_not_call_the_team(team):
    install(hub := team[0], "help-request")
    [answer] = enrol(hub, "Ana").say(hub, "Request: more coffee on Friday")
    assert "send: sos TEXT" in answer and (calls(hub), len(rows(hub, "help-request"))) == ([], 1)


@pytest.mark.parametrize(("app", "number"), [("check-in", "3"), ("help-request", "1")])
def test_a_plea_from_a_menu_asks_nothing_first(team, app, number):
    hub = team[0]
    install(hub, app)
    ana = enrol(hub, "Ana")
    ana.say(hub, app)
    assert "has your call" in ana.say(hub, number)[0]
    assert "help" in calls(hub)[0]["text"] and len(rows(hub, app)) == 1


@pytest.mark.parametrize("text", ["rescue", "Rescue! at the ford", "come quick to the ford"])
def test_neither_a_broken_form_nor_another_apps_keyword_stops_a_call(team, text):
    hub = team[0]
    install(hub, "zulu", MAYDAY)
    install(hub, "a", "name: a\nforms: {a: {keywords: rescue, guests: yes, do: {reply: Mine}}}")
    assert "has your call" in enrol(hub, "Ana").say(hub, text)[0]
    assert len(calls(hub)) == 1
    shown = press(hub, "zulu", "call")
    assert shown["replies"][0].startswith("Calling all contacts")
    assert shown["problems"] == ["It was not recorded: Broken"] and len(calls(hub)) == 2


@pytest.mark.parametrize(("app", "button", "word"), PLEAS)
def test_the_owners_plea_goes_to_the_apps_team_in_a_halt(world, team, app, button, word):
    hub, base, cleo = team
    install(hub, app, team="Base")
    cripple(hub)
    assert press(hub, app, button)["replies"][0].startswith("Calling Base for help")
    world.run(600)
    assert (len(calls(base)), calls(cleo)) == (1, [])
    hub.call("contact.revoke", name="Base")
    assert press(hub, app, button)["replies"][0].startswith("Calling all contacts")
    world.run(600)
    assert len(calls(cleo)) == 1


def test_a_long_plea_is_shortened_and_not_refused(team):
    install(team[0], "check-in")
    press(team[0], "check-in", "help", note="é" * 3000)
    assert calls(team[0])[0]["text"].startswith("éé")


def test_a_plea_that_can_reach_nobody_says_so(world):
    alone = world.node("Ana")
    install(alone, "check-in")
    shown = press(alone, "check-in", "help", note="stuck")
    assert shown["replies"] == [] and shown["problems"][0].startswith("Nobody was called")
    assert "stuck" in alerts(alone)[0] and column(alone, "check-in", "status") == ["NEED HELP"]


def test_a_device_calls_with_its_own_rights_and_a_program_not_at_all(team):
    hub = team[0]
    install(hub, "check-in")

    def pleads(principal):
        return hub.call_as(principal, "app.press", name="check-in", button="help")

    with pytest.raises(Refusal, match="only a person"):
        pleads(token(hub, "app.press", "emergency.call"))
    assert rows(hub, "check-in") == []
    assert "Nobody was called" in pleads(device(hub, "tablet", "app.press"))["problems"][0]
    assert calls(hub) == [] and len(alerts(hub)) == 1
    assert "Calling" in pleads(device(hub, "phone", "owner"))["replies"][0]


def test_only_the_deliberate_word_ends_a_need_for_help(world, team):
    hub = team[0]
    install(hub, "check-in")
    ana, ben = enrol(hub, "Ana"), enrol(hub, "Ben")
    ana.say(hub, "need help")
    ben.say(hub, "need help")
    for word in ("ok", "delayed", "back home"):
        assert "still show as NEED HELP" in ana.say(hub, word)[0]
    world.run(3 * HOUR_S)
    view = hub.call("app.view", name="check-in", surface="terminal")
    assert "! 2 need help: Ben, Ana." in view and view.count("NEED HELP, OVERDUE") == 2
    assert "stood down" in ana.say(hub, "Safe now.")[0]
    assert column(hub, "check-in", "status") == ["NEED HELP", "OK"]
    assert ["Ben" in call["from"] for call in calls(hub)] == [True]


def test_the_owner_stands_down_only_their_calls_from_that_app(world, team):
    hub, base, _ = team
    install(hub, "help-request")
    hub.act("emergency.call", text="another matter", to="Base")
    press(hub, "help-request", "ask", details="flat tyre")
    hub.power_cut()
    assert "stood down" in press(hub, "help-request", "stand_down")["replies"][0]
    world.run(600)
    assert [call["text"] for call in calls(base)] == ["another matter"]
    assert "No call of yours" in press(hub, "help-request", "stand_down")["replies"][0]


def test_the_review_names_each_call_and_a_form_that_would_wait_is_refused(team):
    def review(source, **inputs):
        return team[0].call("app.review", name="check-in", source=source, inputs=inputs)

    assert review(None, team="Base")["authority"][:3] == [
        "Run emergency.call, to call 'Base' for help when you press 'help', "
        "whatever its quotas and grants.",
        "Call for help, as sos does, when a guest uses 'help'.",
        "Run emergency.stand_down, to end the call of whoever uses 'safe'.",
    ]
    with pytest.raises(Refusal, match="waits for no answer; make 'place' optional"):
        review(MAYDAY.replace("guests: yes", "fields: {place: text}"))


@pytest.mark.parametrize(("app", "button", "word"), PLEAS)
def test_the_released_version_is_upgraded_in_one_step(team, app, button, word):
    hub = team[0]
    install(hub, app, released(app), team="Base")
    press(hub, app, button)
    before = rows(hub, app)
    assert hub.call("app.list")[0]["outdated"]
    assert install(hub, app)["needs_review"]
    assert rows(hub, app) == before and not hub.call("app.list")[0]["outdated"]
    assert hub.call("app.source", name=app) == library()[app]
    assert "Calling Base" in press(hub, app, button)["replies"][0]


@pytest.mark.parametrize("app", ["check-in", "help-request"])
def test_doctor_finds_a_fault_until_a_released_app_calls_for_help(team, app):
    def faults():
        checks = team[0].call("doctor")
        return [c["text"] for c in checks if c["topic"] == "apps" and c["state"] == "fault"]

    install(team[0], app, released(app))
    [fault] = faults()
    assert f"`waypost app upgrade {app}`" in fault
    install(team[0], app)
    assert faults() == []
    install(team[0], app, library()[app].replace("calls_for_help: yes", ""))
    [fault] = faults()
    assert "add `calls_for_help: yes`" in fault


def test_need_help_is_a_call_also_beside_the_released_check_in(team):
    hub = team[0]
    install(hub, "check-in", released("check-in"))
    assert "has your call" in enrol(hub, "Ana").say(hub, "need help")[0]
    assert (len(calls(hub)), alerts(hub), rows(hub, "check-in")) == (1, [], [])


def test_a_changed_copy_of_a_released_app_is_not_replaced(team):
    source = released("check-in").replace("Back home", "Home again")
    install(team[0], "check-in", source)
    install(team[0], "check-in")
    assert team[0].call("app.source", name="check-in") == source
