"""The agent loop, with models that take several steps, fail or hang."""

import pytest
import trio

from tests.daemon.agent.autonomy.helpers import remind, tell, then_ask_again
from tests.daemon.helpers import LINK, report
from tests.daemon.safety.helpers import (
    HANG,
    Model,
    converse,
    grant,
    in_shell,
    limit,
    peer,
    plug,
    search_engine,
    states,
    use_a_model,
    used,
)
from waypost.daemon.agent.grants import ASSISTANT
from waypost.daemon.agent.thinking import model_host
from waypost.daemon.agent.thinking.agent_loop import AgentLoop
from waypost.daemon.kernel.words.ids import new_id
from waypost.daemon.serve.errand_runner import ErrandRunner
from waypost.daemon.shell.turns import Turns
from waypost.mesh import Heard
from waypost.providers.contract.actions import Outcome, State
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.models import Answer, Call


def test_one_request_reads_a_sensor_and_holds_its_reading_for_sending(ana):
    ana.call("sensor.add", name="tank", source="!00000007", field="distance", unit="cm")
    report(ana, 7, distance=80)
    answer = converse(ana, Model(Call("sensor.report", {"to": "maya", "sensor": "tank"})))
    assert answer["status"] == "held"
    assert answer["steps"][1]["args"] == {"to": "Maya", "text": "tank: 80 cm"}


def test_the_loop_waits_for_an_outside_tool_and_shows_the_model_its_result(ana):
    plug(ana, search_engine(answers=[HANG, Outcome(State.COMMITTED, "", result="rain")]))
    grant(ana, "web.search", 0)
    model = Model(then_ask_again("web.search"), None)
    answer = converse(ana, model)
    assert (answer["status"], answer["reply"]) == ("done", "rain")
    assert [prompt.results for prompt in model.prompts] == [[], ["rain"]]


def test_an_outcome_in_doubt_is_not_called_done(ana, pump):
    pump.answers = [HANG]
    grant(ana, "pump.start")
    assert converse(ana, Model(Call("pump.start", {})))["status"] == "held"


@pytest.mark.parametrize(
    ("last", "status"), [(tell("Nobody"), "clarify"), (Call("pump.start", {}), "refused")]
)
def test_no_step_runs_if_a_later_one_is_unclear_or_forbidden(ana, pump, last, status):
    answer = converse(ana, Model(remind("in 1 hour"), last), "remind me, then do that")
    assert (answer["status"], states(ana, answer["job"])) == (status, ["planned"] * 2)
    assert bool(ana.call("job.show", id=answer["job"])["ambiguity"]) == (status == "clarify")


@pytest.mark.parametrize(
    "second", [Call("message.send", {}, missing=["to"]), Refusal("timeout", "it was stopped")]
)
def test_a_request_that_fails_half_way_is_taken_back(ana, second):
    answer = converse(ana, Model(then_ask_again("note.write", text="x"), second))
    assert answer["status"] in ("clarify", "refused")
    assert states(ana, answer["job"])[0] == "compensated"


def test_a_request_that_the_model_never_finished_replays_as_it_ran(ana):
    with pytest.raises(Refusal, match="stopped"):
        converse(ana, Model(tell("Maya"), Refusal("timeout", "it was stopped")), "one, then two")
    (job,) = ana.call("job.list")
    assert ana.call("job.replay", id=job["id"])["same"]


def test_a_thought_is_reserved_and_then_settled(ana):
    limit(ana, "owner", "tokens", 2150)
    for _ in range(2):
        converse(ana, Model(None))
    assert used(ana, "owner", "tokens") == 200
    assert "2150 tokens" in converse(ana, Model())["reply"]


@pytest.mark.parametrize("resource", ["cpu_s", "wakes", "tokens", "memory_bytes"])
def test_the_model_is_not_woken_beyond_a_budget(ana, tmp_path, resource):
    (weights := tmp_path / "model.gguf").write_bytes(b"weights")
    ana.call("model.use", path=str(weights))
    limit(ana, "others", resource, 0)
    maya = peer(ana, "Maya")
    job = in_shell(ana, lambda turns, _: AgentLoop(turns, Model()).ask(maya, new_id(), "hi"))
    assert job.state == "paused" and resource in job.reason


def test_the_model_is_not_woken_for_a_revoked_key(ana):
    maya = peer(ana, "Maya")
    ana.call("contact.revoke", name="Maya")
    with pytest.raises(Refusal, match="revoked"):
        converse(ana, Model(), actor=maya)


def test_a_caller_who_hangs_up_still_pays(ana):
    async def give_up(turns, nursery):
        with trio.move_on_after(100):
            await AgentLoop(turns, Model(HANG)).ask(ASSISTANT, new_id(), "hi")

    use_a_model(ana)
    limit(ana, "owner", "cpu_s", 10_000)
    in_shell(ana, give_up)
    assert used(ana, "owner", "cpu_s") >= 100


def test_one_hang_in_a_day_of_questions_stops_neither_mail_nor_later_answers(
    world, ana, monkeypatch
):
    class HangsOnce:
        def __init__(self, *settings):
            self.run = trio.sleep_forever

        async def propose(self, prompt, on_progress):
            await (HANG() if prompt.request == "50" else trio.sleep(2))
            return Answer(Call("status.read", {}), 100)

    async def day(turns, nursery):
        agent = AgentLoop(turns, model_host.ModelHost(nursery, ana.config.model))

        async def ask(number):
            try:
                ends[number] = (await agent.ask(ASSISTANT, new_id(), str(number))).state
            except Refusal as refusal:
                ends[number] = refusal.failure

        for number in range(1, 201):
            nursery.start_soon(ask, number)
            if number == 50:  # The next question queues behind the hung one.
                await trio.sleep(1)
                await turns.call(lambda core: None)
                sent, received = ana.send("Maya", "out"), maya.send("Ana", "in")
                world.meet(ana, maya, for_s=60)
                assert ana.state(sent) == maya.state(received) == "delivered"
                assert 50 not in ends
            else:
                await trio.sleep(86400 / 200)

    monkeypatch.setattr(model_host, "LocalModel", HangsOnce)
    maya, ends = world.nodes[1], {}
    use_a_model(ana)
    in_shell(ana, day)
    assert ends == dict.fromkeys(range(1, 201), "done") | {50: "timeout"}
    (failed,) = (job for job in ana.call("job.list", limit=None) if job["failure"])
    assert (failed["objective"], failed["failure"]) == ("50", "timeout")


async def test_real_turns_go_on_while_a_model_and_a_provider_hang(ana, pump, nursery, patience):
    begun, finish = trio.Event(), trio.Event()

    async def slowly():
        begun.set()
        await finish.wait()
        return Outcome(State.COMMITTED, "at last")

    async def ask():
        done.append(await agent.ask(ASSISTANT, new_id(), "pump"))

    pump.answers, done = [slowly], []
    grant(ana, "pump.start")
    use_a_model(ana)
    frames, sent = trio.open_memory_channel(100)
    ana.send("Maya", "hello")
    turns = Turns(ana.core, frames.send_nowait)
    ana.core = None
    ErrandRunner(nursery, turns)
    nursery.start_soon(turns.run)
    agent = AgentLoop(turns, model := Model(Call("pump.start", {}), HANG))
    with patience():
        nursery.start_soon(ask)
        await begun.wait()
        nursery.start_soon(ask)
        while model.answers:
            await turns.call(lambda core: None)
        ana.world.now += 60
        await turns.call(lambda core: core.on_link_event(LINK, Heard(102, 0)))
        ana.world.now += 60
        await turns.call(lambda core: None)
        await sent.receive()
        finish.set()
        while not done:
            await turns.call(lambda core: None)
    assert done[0].state == "done"
