import math
from functools import partial
from itertools import pairwise

import pytest
import trio

from tests.daemon.helpers import LINK
from tests.daemon.people.guests.helpers import HOUR_S, enrol, leave, letters
from tests.daemon.safety.helpers import in_shell, limit, use_a_model
from tests.daemon.serve.clients.helpers import admit
from waypost.daemon.agent.service import Agent
from waypost.daemon.agent.thinking import model_host
from waypost.daemon.agent.thinking.agent_loop import AgentLoop
from waypost.daemon.people.guests.commands import Command, Question
from waypost.daemon.people.service import People
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.models import Answer, Call
from waypost.providers.contract.texts import TextHeard, TextKind


@pytest.mark.parametrize(
    "typed", ["help", "hELP", "  Help\n", "/help", "help?", "ｈｅｌｐ", "Help."]
)
def test_anyone_gets_help_however_it_is_typed(world, hub, typed):
    [reply] = world.handset("Zed", hub).say(hub, typed)
    assert "mail NAME TEXT\ninbox\nstatus" in reply
    assert "Hubs can read" in reply
    assert "sos" not in reply and "ask" not in reply


@pytest.mark.parametrize(
    "typed",
    [
        "mail ben Two  Words",
        "MAIL\tBEN\nTwo  Words ",
        "Mail: @Ben, Two  Words",
        "mail to Ben:Two  Words",
        "mail\xa0Ben.\xa0Two  Words",
        "mail “Ben” Two  Words",
        "\u200bmail <Ben> Two  Words",
    ],
)
def test_mail_keeps_its_text_however_the_command_is_typed(hub, ana, ben, typed):
    ana.say(hub, typed)
    assert ben.texts == ["Ana, just now: Two  Words"]


@pytest.mark.parametrize(
    "text", ["hello", "status is fine", "more tea", "mailbox full", "sosa is here", "so"]
)
def test_ordinary_chat_reaches_the_inbox_and_gets_no_reply(world, hub, ana, text):
    zed = world.handset("Ana (guest)", hub)
    assert ana.say(hub, text) == zed.say(hub, text) == []
    assert letters(hub) == [
        ("Ana (guest)", text),
        (f"{zed.radio.id} (unverified, Ana (guest))", text),
    ]
    assert [letter["verified"] for letter in hub.call("mail.inbox")] == [True, False]
    assert hub.call("emergency.list") == []


def test_help_on_a_command_is_not_taken_for_a_cry_for_help(hub, ana):
    assert ana.say(hub, "Help Mail") == ["Send: mail NAME TEXT"]
    assert letters(hub) == []


def test_a_reply_can_be_passed_on(hub, ana, ben):
    ana.say(hub, "mail base hi")
    [status] = ana.say(hub, "status")
    assert "To Base, " in status
    ana.say(hub, f"mail Ben {status}")
    assert ben.texts == [f"Ana, just now: {status}"]


def test_the_owners_phone_enrols_a_guest_and_chats(world, hub):
    phone, zed = admit(hub, "owner", name="phone"), world.handset("Zed", hub)
    [radio] = [each["radio"] for each in phone("guest.radios") if each["name"] == "Zed"]
    phone("guest.add", name="Zed", radio=radio)
    assert zed.say(hub, "status")[0].startswith("You are Zed")
    before = len(phone("chat.read"))
    phone("step.run", action="chat.post", args={"channel": "LongFast", "text": "net at eight"})
    world.run(30)
    assert [line["text"] for line in phone("chat.read")[before:]] == ["net at eight"]


def test_the_owner_can_answer_a_stranger_by_id_but_not_by_its_claimed_name(world, hub):
    zed = world.handset("Zed", hub)
    with pytest.raises(Refusal, match=f"write to '{zed.radio.id}'"):
        hub.send("Zed", "private")
    hub.send(zed.radio.id.upper(), "hello")
    world.run(10)
    assert zed.texts == ["Base, just now: hello"]


def test_a_name_that_misses_a_guest_says_what_would_reach_them(world, hub, ben):
    hub.call("team.invite", name="Ridge")
    hub.call("guest.block", name=world.handset("Zed", hub).radio.id.removeprefix("!"))
    for name, advice in [("Benn", "mean Ben"), ("!12345678", "guest radios"), ("zed", "blocked")]:
        with pytest.raises(Refusal, match=advice):
            hub.send(name, "hi")
    with pytest.raises(Refusal, match="a guest, not a hub"):
        hub.call("team.remove", name="Ben")


def test_enrolling_a_radio_under_a_second_name_says_whose_it_was(hub, ana):
    for former in ("Ana", None):
        assert hub.call("guest.add", name="Bo", radio=ana.radio.id)["renamed_from"] == former


def test_nothing_is_answered_in_public_nor_without_a_key_nor_for_a_reaction_or_bot(world, hub, ana):
    number, key = ana.radio.number, ana.radio.key
    for heard in [
        TextHeard(number, "help", channel="LongFast"),
        TextHeard(number, "inbox"),
        TextHeard(number, "👍", key, kind=TextKind.REACTION),
        TextHeard(number, "m@i hello", key),
    ]:
        hub.hear(heard)
    world.run(600)
    assert world.texts == []
    assert [text for _, text in letters(hub)] == ["inbox", "👍", "m@i hello"]
    lines = hub.call("chat.read", channel="longfast")
    assert [line["text"] for line in lines if ana.radio.id in line["from"]] == ["help"]


@pytest.mark.parametrize(("answer", "most"), [(lambda text: text, 1), (lambda text: "status", 13)])
def test_a_loop_with_a_bot_ends(world, hub, answer, most):
    bot = world.handset("Bot", hub)
    replies = bot.say(hub, "help")
    while replies and len(bot.texts) < 100:
        replies = bot.say(hub, answer(replies[-1]))
    assert len(bot.texts) == most


def test_two_people_each_get_three_pages_asked_for_at_once(world, hub, ana, ben):
    story = " ".join(f"слово{number}" for number in range(38))
    hub.core[People].guests.commands.provide(lambda: [Command("story", lambda visit: story)])
    for word in ("story", "more", "more"):
        ana.say(hub, word, wait_s=0), ben.say(hub, word, wait_s=0)
    world.run(120)
    assert ana.texts == ben.texts and len(ana.texts) == 3
    assert min(later[0] - earlier[0] for earlier, later in pairwise(world.texts)) > 2
    assert max(len(page.encode()) for page in ana.texts) <= 200
    assert " ".join(ana.texts).replace("\n(send more)", "") == story
    assert ana.say(hub, "more")[0].startswith("Nothing more")


def test_a_dialogue_takes_the_next_text_unless_it_is_a_command_a_call_or_late(world, hub, ana):
    ask = Question("How many?", lambda visit: f"{visit.name}: {visit.text}")
    hub.core[People].guests.commands.provide(lambda: [Command("ok", lambda visit: ask)])
    assert ana.say(hub, "OK") + ana.say(hub, "two") == ["How many?", "Ana: two"]
    assert ana.say(hub, "ok") + ana.say(hub, "Status") == [
        "How many?",
        "You are Ana at Base. Mail waiting: 0.\n(The form was not sent.)",
    ]
    assert ana.say(hub, "3") == []
    assert ana.say(hub, "ok") + ana.say(hub, "cancel") == ["How many?", "Cancelled."]
    ana.say(hub, "ok"), ana.say(hub, "sos")
    assert len(hub.call("emergency.list")) == 1
    ana.say(hub, "sos cancel"), ana.say(hub, "ok")
    world.run(3600)
    assert ana.say(hub, "3") == []


def test_names_resolve_or_ask_and_are_never_guessed(world, hub, ana):
    ab1, fox, ruiz = world.handset("AB1", hub), enrol(hub, "🦊"), enrol(hub, "Ana Ruiz")
    nameless, sams = world.handset("", hub), [world.handset("Sam", hub) for _ in range(2)]
    writer = enrol(hub, "Cy")
    for name in ("AB1", "ab1 ", "🦊\ufe0f", nameless.radio.id, "Ana Ruiz:", "Ana:"):
        assert writer.say(hub, f"mail {name} hi")[0].startswith("Kept for")
    assert [len(each.texts) for each in (ab1, fox, nameless, ruiz, ana)] == [2, 1, 1, 1, 1]
    world.run(3600)
    [which] = writer.say(hub, "mail sam hi")
    assert sams[0].radio.id in which and sams[1].radio.id in which
    assert "Ana or Ana Ruiz?" in writer.say(hub, "mail Ana Ruiz is late")[0]
    assert "Did you mean Ana Ruiz?" in writer.say(hub, "mail ruiz hi")[0]
    assert [len(each.texts) for each in (*sams, ruiz, ana)] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "typed", ["mail", "mail Ben", "mail :", "mail to", "mail nobody hi", "mail @ x"]
)
def test_a_broken_mail_command_says_how(hub, ana, ben, typed):
    assert "mail NAME TEXT" in ana.say(hub, typed)[0]
    assert ben.texts == []


@pytest.mark.parametrize("copies_number", [False, True])
def test_a_copy_of_a_guests_radio_gets_none_of_their_mail_or_rights(
    world, hub, ana, ben, copies_number
):
    leave(ana)
    hub.send("Ana", "secret one")
    eve = world.handset("Ana", hub, number=ana.radio.number if copies_number else None)
    for name in ("Ana", ana.radio.id):
        ben.say(hub, f"mail {name} secret two")
    for word in ("inbox", "inbox old", "status", "sos help", "mail Ben trust me"):
        eve.say(hub, word, wait_s=120)
    assert len(eve.texts) >= 5 and "secret" not in "".join(eve.texts)
    [call] = hub.call("emergency.list")
    assert call["from"].startswith(eve.radio.id) and "(unverified" in call["from"]
    assert ben.texts[-1].startswith(eve.radio.id) and "(unverified" in ben.texts[-1]
    ana.visit(hub)
    assert len(ana.say(hub, "inbox", wait_s=60)) == 3


def test_a_blocked_radio_is_ignored_until_it_is_removed(world, hub, ana):
    zed = world.handset("Zed", hub)
    hub.call("guest.block", name="zed"), hub.call("guest.block", name="ana")
    assert zed.say(hub, "help") + ana.say(hub, "sos") + ana.say(hub, "hi") == letters(hub) == []
    assert {grant["actor"] for grant in hub.call("grant.list")} & {"Ana", ana.radio.id} == set()
    hub.call("guest.remove", name=zed.radio.id)
    assert zed.say(hub, "help")


def test_a_new_radio_needs_the_owners_word_and_inherits_no_grant(world, hub, ana):
    hub.call("grant.give", action="agent.ask", who="ana")
    new = world.handset("Ana", hub, number=ana.radio.number)
    with pytest.raises(Refusal, match="could be"):
        hub.call("guest.add", name="Ana")
    radio = hub.call("guest.radios")[-1]["radio"]
    with pytest.raises(Refusal, match="--replace"):
        hub.call("guest.add", name="Ana", radio=radio)
    hub.call("guest.add", name="Ana", radio=radio, replace_radio=True)
    assert new.say(hub, "status")[0].startswith("You are Ana")
    assert "not enrolled" in ana.say(hub, "status")[0]
    assert "not open" in new.say(hub, "ask what is new")[0]


def test_a_hub_can_be_set_to_answer_only_its_own_guests(world):
    hub = world.node("Base", answer_guests="Enrolled")
    assert world.handset("Zed", hub).say(hub, "help") == []
    assert enrol(hub, "Ana").say(hub, "help")


def test_a_guest_writes_behind_the_gate(world, hub, ana, ben):
    zed = world.handset("Zed", hub)
    [grant] = [each for each in hub.call("grant.list") if each["actor"] == "any guest"]
    hub.call("grant.revoke", id=grant["id"])
    assert zed.say(hub, "mail Ben hi")[0].startswith("Not sent")
    hub.call("authority.halt")
    assert "must approve" in ana.say(hub, "mail Ben hi")[0]
    assert ben.texts == []
    hub.call("step.approve", id=hub.call("step.held")[0]["id"])
    world.run(30)
    assert ben.texts == ["Ana, just now: hi"]


def test_a_question_is_answered_only_to_its_asker_however_it_goes(world, hub, ana, tmp_path):
    def think(calls):
        question = hub.do(lambda core: core[Agent].questions.take())
        world.run(100)
        if calls is not None:
            thought = hub.do(lambda core: core[Agent].assistant.begin_thought(*astuple(question)))
            hub.do(lambda core: core[Agent].assistant.act(question, thought, calls))
        hub.do(lambda core: core[Agent].questions.release(question.id))
        world.run(30)
        return ana.texts[-1]

    def astuple(question):
        return question.actor, question.id, question.plan.objective

    assert "not open" in ana.say(hub, "ask how is the hub")[0]
    assert not hub.core[Agent].questions.are_waiting
    (tmp_path / "model").touch()
    hub.call("model.use", path=str(tmp_path / "model"))
    hub.call("grant.give", action="agent.ask", who="Ana", limits={"actions": {"amount": 3}})
    hub.call("grant.give", action="status.read", who="Ana")
    answers = []
    for calls in ([Call("status.read", {})], [Call("mail.read", {})], None):
        assert ana.say(hub, "ask how is the hub") == []
        answers.append(think(calls))
    assert ["failed" in answer for answer in answers] == [False, True, True]
    assert "quota" in ana.say(hub, "ask again")[0]
    assert {sent.text.to for *_, sent in world.texts} == {ana.radio}
    assert world.aired == []


def test_the_owner_reads_and_posts_channel_chat_which_writes_no_event(world, hub, ana):
    before = hub.core.record.length
    for number in range(510):
        hub.hear(TextHeard(ana.radio.number, f"line {number}", channel="LongFast"))
    assert hub.core.record.length == before
    post = hub.act("chat.post", channel="longfast", text="hello all")["id"]
    world.run(30)
    assert hub.state(post) == "provider_accepted"
    assert [(sent.text.to, sent.text.text) for *_, sent in world.texts] == [
        ("LongFast", "hello all")
    ]
    hub.power_cut()
    lines = hub.call("chat.read")
    assert len(lines) == 500
    assert [line["from"] for line in lines[-2:]] == [f"Ana {ana.radio.id}", "you"]
    with pytest.raises(Refusal, match="use LongFast, waypost"):
        hub.act("chat.post", channel="nowhere", text="x")
    with pytest.raises(Refusal, match="use LongFast, waypost"):
        hub.call("chat.read", channel="nowhere")
    assert hub.call("chat.read", channel="waypost") == []


@pytest.mark.parametrize("answering", ["anyone", "enrolled", "nobody"])
def test_a_model_that_is_slow_fails_or_is_over_budget_puts_nothing_on_a_channel(
    world, answering, monkeypatch
):
    class Moody:
        def __init__(self, *settings):
            self.run = trio.sleep_forever

        async def propose(self, prompt, on_progress):
            await trio.sleep({"slow": 100, "hung": math.inf}.get(prompt.request, 0))
            if prompt.request == "crash":
                raise Refusal("model_crashed", "the model stopped")
            return Answer(Call("status.read", {}), 100)

    async def ask(request, turns, nursery):
        agent = AgentLoop(turns, model_host.ModelHost(nursery, hub.config.model))
        nursery.start_soon(agent.run)
        heard = TextHeard(ana.radio.number, f"ask {request}", ana.radio.key)
        await turns.call(lambda core: core.on_link_event(LINK, heard))
        await trio.sleep(HOUR_S)

    monkeypatch.setattr(model_host, "LocalModel", Moody)
    hub = world.node("Base", answer_guests=answering)
    ana = enrol(hub, "Ana")
    use_a_model(hub)
    for action in "agent.ask", "status.read":
        hub.call("grant.give", action=action, who="Ana")
    for request in "slow", "hung", "crash":
        in_shell(hub, partial(ask, request))
    limit(hub, "others", "tokens", 0)
    in_shell(hub, partial(ask, "one too many"))
    answers = ["links up", "timeout", "failed", "budget"] if answering != "nobody" else []
    assert all(word in text for word, text in zip(answers, ana.texts, strict=True))
    assert all(sent.text.to == ana.radio for *_, sent in world.texts) and world.aired == []
