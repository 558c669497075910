"""The model is scripted here; `waypost bench drafts` measures a real one."""

import re
from functools import partial

import pytest

from tests.daemon.safety.helpers import Model, in_shell, limit, use_a_model, used
from waypost.daemon.agent.thinking.agent_loop import AgentLoop
from waypost.daemon.apps.operations.drafts import prompt_for, show_draft
from waypost.daemon.apps.wishes import may_want_an_app
from waypost.daemon.kernel.authority import OWNER
from waypost.daemon.serve.api import Runtime, dispatch
from waypost.microapps.drafting.bundled import BUNDLED
from waypost.microapps.drafting.corrections import corrected
from waypost.microapps.drafting.edits import EDITS
from waypost.microapps.drafting.plain_apps import PLAIN_APPS
from waypost.microapps.drafting.request import Request
from waypost.microapps.drafting.sensor_apps import chart, lookup, watch
from waypost.providers.contract.models import Call
from waypost.tools.bench import drafts
from waypost.tools.bench.world import World

pytest.importorskip("text_to_num")

NEW_APPS = [watch, lookup, chart, *PLAIN_APPS]
LOW = "warn Maya when the tank is under 20%"
LOW_CALL = {"sensor": "tank", "to": "Maya", "when": "below", "limit": 20}


def farm(folder):
    hub = drafts.farm(world := World(folder))
    hub.trust(*map(world.node, ["Maya", "Tom", "Grandpa Joe"]))
    hub.call("sensor.add", name="tank", source="push", unit="%")
    return hub


@pytest.fixture
def hub(tmp_path):
    return farm(tmp_path)


@pytest.fixture(scope="module")
def idle_hub(tmp_path_factory):
    """For tests that install nothing."""
    return farm(tmp_path_factory.mktemp("idle"))


def drafted(hub, said, tool, installed=None, /, missing=(), **args):
    return hub.do(partial(show_draft, text=said, call=Call(tool, args, missing), app=installed))


def install(hub, answer):
    draft = answer["draft"]
    return hub.call("app.install", **{k: draft[k] for k in ("name", "source", "inputs", "hash")})


def sent_at(hub, *levels):
    before = len(hub.call("mail.outbox"))
    for level in levels:
        hub.call("sensor.push", name="tank", value=level)
        hub.world.run(120)
    return [(letter["to"], letter["text"]) for letter in hub.call("mail.outbox")[before:]]


def test_a_draft_does_nothing_until_it_is_installed_and_can_then_be_changed(hub):
    answer = drafted(hub, LOW, "watch", **LOW_CALL)
    assert "When tank is below 20, send Maya" in answer["reply"]
    assert "New: Run message.send to 'Maya', by itself." in answer["reply"]
    assert (sent_at(hub, 10, 50), hub.call("app.list")) == ([], [])
    install(hub, answer)
    alarm, clear = ("Maya", "Alarm: tank is 19 %"), ("Maya", "All clear: tank is 50 %")
    assert sent_at(hub, 25, 19, 18, 50) == [alarm, clear]

    answer = drafted(hub, "make it 30%", "edit.limit", limit=0.3)
    assert "Now: When tank is below 30," in answer["reply"]
    assert answer["draft"]["changes"] == ["Its authority is unchanged."]
    install(hub, answer)
    answer = drafted(hub, "tell Tom instead", "edit.person", to="Tom")
    assert "New: Run message.send to 'Tom', by itself." in answer["reply"]
    assert "No longer: Run message.send to 'Maya', by itself." in answer["reply"]
    install(hub, answer)
    assert sent_at(hub, 25) == [("Tom", "Alarm: tank is 25 %")]


def test_a_new_draft_never_replaces_an_app_and_a_change_finds_the_one_meant(hub):
    install(hub, drafted(hub, LOW, "watch", **LOW_CALL))
    assert drafted(hub, LOW, "watch", **LOW_CALL)["draft"]["name"] == "tank-low-2"
    hub.call("app.install", name="threshold-alarm", inputs={"sensor": "wind", "above": "60"})
    latest = drafted(hub, "make it 70", "edit.limit", limit=70)
    assert "Was: The input above is 60.\nNow: The input above is 70." in latest["reply"]
    assert install(hub, latest)["inputs"]["above"] == 70
    by_sensor = drafted(hub, "set the tank limit to 5", "edit.limit", limit=5)
    by_name = drafted(hub, "make it 5", "edit.limit", "tank-low", limit=5)
    assert by_sensor["draft"]["name"] == by_name["draft"]["name"] == "tank-low"


@pytest.mark.parametrize("block", [*NEW_APPS, *BUNDLED, *EDITS], ids=lambda block: block.tool.name)
def test_each_example_gives_an_app_whose_review_omits_nothing(tmp_path, block):
    world = World(tmp_path)
    hub, examples = world.node("Hub"), block.tool.examples
    people = {e.args.get(key) for e in examples for key in ("to", "instead_of")}
    hub.trust(*map(world.node, people - {None, "me"} | {"Maya"}))
    for name in {e.args["sensor"] for e in examples if "sensor" in e.args} | {"tank"}:
        is_text = name in ("door", "heater", "valve", "fan", "hatch")
        hub.call("sensor.add", name=name, source="push", text=is_text)
    for example in examples[: 14 if block is watch else 1 if block in BUNDLED else 3]:
        case = {"request": example.request}
        if block in EDITS:
            told = example.args.get("instead_of", "Maya").replace("me", "Maya")
            trigger = "Every hour" if block.tool.name == "edit.time" else "When tank is below 2"
            case["after"] = f"{trigger}, send {told} 'Hi'."
        call = Call(block.tool.name, example.args)
        verdict = drafts.judge(hub, case, lambda _, call=call: call)
        assert not verdict.unshown
        assert re.search(
            "as a number" if "too high" in case["request"] else "N[eo]w: ", verdict.reply
        )


@pytest.mark.parametrize(
    ("said", "events"),
    [
        (LOW, ["below"]),
        ("warn Maya at a tank of 20", ["below", "above"]),
        ("Send Maya the tank every 2 hours", ["scheduled"]),
        ("tell me if the tank says nothing for 2 hours", ["silent"]),
        ("Every day tell Tom to fill the tank", None),
    ],
)
def test_the_model_is_offered_only_what_the_request_leaves_open(idle_hub, said, events):
    first, *_ = idle_hub.do(partial(prompt_for, text=said)).tools
    assert first.parameters["properties"]["when"].get("enum") == events


def test_the_measure_notices_a_wrong_app_and_a_diff_with_a_gap(hub, monkeypatch):
    case = {"request": LOW, "has": ["When tank is below 20"], "reaches": ["Maya"]}

    def judged(**other):
        return drafts.judge(hub, case, lambda _: Call("watch", LOW_CALL | other))

    verdicts = judged(), judged(to="Tom"), judged(when="above"), judged(limit=200)
    assert [verdict.is_right for verdict in verdicts] == [True, False, False, False]
    monkeypatch.setattr("waypost.microapps.Diff.describe", lambda _: ["New: Nothing."])
    assert len(set(judged().unshown)) == 3


@pytest.mark.parametrize(
    ("said", "rule"),
    [
        ("every evening at 7", "Every day at 19:00"),
        ("at 6:30 each morning", "Every day at 06:30"),
        ("daily at noon", "Every day at 12:00"),
        ("at 0730", "Every day at 07:30"),
        ("every night at 2 am", "Every day at 02:00"),
        ("every two hours", "Every 2h"),
        ("every 1 hour and 30 minutes", "Every 90m"),
        ("each half hour", "Every 30m"),
        ("every day at 7", "say 7 am or 7 pm"),
        ("every Monday at 9 am", "no calendar"),
        ("at 8 am and 8 pm", "one time of day"),
        ("every 2 days at 8 am", "one time of day"),
        ("at 25:00", "as 07:30"),
        ("now and then", "say when"),
    ],
)
def test_a_schedule_is_read_exactly_or_asked_about(idle_hub, said, rule):
    answer = drafted(
        idle_hub, f"send me the tank {said}", "watch", sensor="tank", to="me", when="scheduled"
    )
    assert rule in answer["reply"]


@pytest.mark.parametrize(
    ("said", "other", "wanted"),
    [
        ("warn Maya when the tank is low", {"limit": None}, "the limit, as a number"),
        ("warn Maya when the tank is under 20 or over 90", {}, "just one limit"),
        ("warn Maya and me when the tank is under 20", {}, "one contact or group"),
        ("warn Maya when the tank is under 1,200", {}, "no comma"),
        ("warn Maya when the wind is under 20%", {"sensor": "wind"}, "in km/h"),
        ("warn Maya when the gate is under 20", {"sensor": "gate"}, "gives no numbers"),
    ],
)
def test_what_is_missing_or_would_be_lost_is_asked_about(idle_hub, said, other, wanted):
    answer = drafted(idle_hub, said, "watch", **LOW_CALL | other)
    assert (answer["status"], answer["draft"]) == ("clarify", None)
    assert wanted in answer["reply"]


@pytest.mark.parametrize(
    ("said", "call", "meant"),
    [
        ("tell Tom too", Call("edit.person", {"to": "Tom"}), Call("edit.add", {"to": "Tom"})),
        ("warn me instead", Call("edit.add", {"to": "me"}), Call("edit.person", {"to": "me"})),
        ("make it -5", Call("edit.time", {}), Call("edit.limit", {"limit": -5})),
        ("make it 30%", Call("edit.words", {"text": "30%"}), Call("edit.limit", {"limit": 30})),
        ("all mail to Tom", Call("forward", {"start": "all"}), Call("forward", {})),
        ("make it 5 pm", Call("edit.limit", {"limit": 5}), Call("edit.time", {})),
        ("set the tank limit to 5", Call("watch", {}, ["to"]), Call("edit.limit", {"limit": 5})),
    ],
)
def test_plain_words_outrank_the_model_between_changes_that_look_alike(said, call, meant):
    assert corrected(call, Request(said, {}, ["Tom"])) == meant


@pytest.mark.parametrize(
    ("said", "left_out"),
    [
        (LOW, []),
        (f"{LOW} with 'Only at night, Tom'", []),
        (f"{LOW} at night", ["at night"]),
        (f"On Sundays {LOW}, unless I am home.", ["On Sundays", "unless I am home"]),
        (f"{LOW} and turn on the pump", ["and turn on the pump"]),
        ("warn Maya and Tom when the tank or the battery is under 20", ["battery", "Tom"]),
    ],
)
def test_a_draft_says_what_it_left_out(idle_hub, said, left_out):
    answer = drafted(idle_hub, said, "watch", **LOW_CALL)
    assert answer["draft"]["left_out"] == left_out
    assert re.findall("Left out: '(.*)'", answer["reply"]) == left_out


def test_a_bundled_app_is_shared_only_with_the_contact_named(idle_hub):
    shared = drafted(idle_hub, "a list for me and grandpa joe", "checklist")
    assert shared["draft"]["inputs"] == {"team": "Grandpa Joe"}
    for unclear in ["a list with Oscar", "a list for Tom and Maya"]:
        assert drafted(idle_hub, unclear, "checklist")["status"] == "clarify"


def test_a_requests_text_stays_text(hub):
    words = '$5 for ${tank.value}: it\'s "#1"'
    install(hub, drafted(hub, "a button for Maya", "button", to="Maya", text=words))
    hub.call("app.press", name=hub.call("app.list")[0]["name"], button="send")
    assert hub.call("mail.outbox")[0]["text"] == words


def called(hub, model, operation, **params):
    def work(turns, _):
        runtime = Runtime(turns, lambda: AgentLoop(turns, model), {}, None)
        return dispatch(runtime, OWNER.principal, operation, params)

    use_a_model(hub)
    return in_shell(hub, work)


def test_a_draft_is_paid_for_and_cannot_be_an_action(hub):
    limit(hub, "owner", "tokens", 5000)
    model = Model(Call("message.send", {"to": "Maya", "text": "hi"}))
    assert called(hub, model, "app.draft", text=LOW)["status"] == "refused"
    assert hub.call("step.held") == hub.call("mail.outbox") == []
    assert model.prompts[0].entities["contact"] == ["Maya"]
    assert used(hub, "owner", "tokens") == 100


def test_ask_drafts_for_the_owner_and_goes_on_if_no_block_fits(hub):
    answer = called(hub, Model(Call("watch", LOW_CALL)), "agent.ask", text=LOW)
    assert (answer["status"], answer["steps"]) == ("proposed", [])
    assert install(hub, answer)["name"] == "tank-low"
    model = Model(None, Call("message.send", {"to": "Maya", "text": "hi"}))
    assert called(hub, model, "agent.ask", text=LOW)["status"] == "held"


@pytest.mark.parametrize(
    ("text", "is_app"),
    [
        (LOW, True),
        ("Please make a poll", True),
        ("send Tom the tank level every morning at 7", True),
        ("make it 30%", True),
        ("tell Tom too", True),
        ("Tell Maya the tank level", False),
        ("Tell Maya to call when she is home", False),
        ("Tell Maya that if the tank is low she should ring", False),
        ("Tell Maya I can't make it", False),
        ("remind me to check the tank every day at 8", False),
        ("Ask Tom if the tank is full", False),
        ("Check if the tank is full", False),
        ("When the tank is under 20, ask Tom if he can come", True),
        ("Text Tom I walk every day", False),
    ],
)
def test_ask_keeps_plain_requests_away_from_the_blocks(text, is_app):
    assert may_want_an_app(text, ["Tank"], has_apps=True) is is_app
