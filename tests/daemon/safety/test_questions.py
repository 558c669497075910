"""Requests that wait for the model, need it again, or are cut off while it thinks."""

import pytest
import trio

from tests.daemon.agent.autonomy.helpers import ask, remind, then_ask_again
from tests.daemon.safety.helpers import (
    HANG,
    Model,
    converse,
    ending,
    grant,
    in_shell,
    limit,
    states,
    use_a_model,
)
from waypost.daemon.agent.grants import ASSISTANT
from waypost.daemon.agent.service import Agent
from waypost.daemon.agent.thinking.agent_loop import AgentLoop
from waypost.daemon.kernel.authority.gaps import DOUBT
from waypost.daemon.mail.service import Mail
from waypost.providers.contract.errors import Refusal

HOUR_S = 3600


def serve(node, model, seconds=10):
    async def main(turns, nursery):
        nursery.start_soon(AgentLoop(turns, model).run)
        await trio.sleep(seconds)

    in_shell(node, main)
    assert not model.answers


@pytest.fixture
def paused(ana):
    limit(ana, "owner", "wakes", 1, per_s=HOUR_S)
    converse(ana, Model(None))
    answer = converse(ana, Model())
    assert (answer["status"], answer["failure"]) == ("held", "quota")
    assert "1 wakes" in ana.call("job.show", id=answer["job"])["reason"]
    return answer["job"]


def test_it_goes_on_when_the_window_has_moved_even_after_a_restart(ana, paused):
    ana.power_cut()
    serve(ana, Model(), HOUR_S - 60)
    assert ending(ana, paused) == ("paused", "quota")
    serve(ana, Model(remind("in 1 hour")), 120)
    assert (ending(ana, paused), states(ana, paused)) == (("done", None), ["committed"])
    assert ana.call("job.replay", id=paused)["same"]


def test_it_goes_on_when_the_limit_is_raised_and_not_before(ana, paused):
    ana.call("job.resume", id=paused)
    serve(ana, Model())
    assert ending(ana, paused) == ("paused", "quota")
    limit(ana, "owner", "wakes", None)
    serve(ana, Model(remind("in 1 hour")))
    assert ending(ana, paused) == ("done", None)


def test_it_expires_if_the_budget_never_fits(ana, paused):
    limit(ana, "owner", "wakes", 0)
    serve(ana, Model(), 25 * HOUR_S)
    assert ending(ana, paused) == ("failed", "expired")


def test_cancelled_while_the_model_thinks_it_does_nothing(ana, paused):
    class Slow(Model):
        async def propose(self, path, prompt):
            ana.call("job.cancel", id=paused)
            return await super().propose(path, prompt)

    limit(ana, "owner", "wakes", None)
    serve(ana, Slow(remind("in 1 hour")))
    assert (ending(ana, paused), states(ana, paused)) == (("cancelled", None), [])


def test_a_dry_run_is_refused_and_never_runs_later(ana, paused):
    with pytest.raises(Refusal, match="wakes"):
        ask(ana, dry_run=True)
    assert ana.call("job.list")[-1]["state"] == "failed"


@pytest.mark.parametrize(("last", "steps"), [(None, 1), (remind("in 1 hour"), 2)])
def test_paused_half_way_it_keeps_its_steps_and_repeats_none(ana, last, steps):
    limit(ana, "owner", "wakes", 1, per_s=HOUR_S)
    job = converse(ana, Model(then_ask_again("note.write", text="x")))["job"]
    assert (ending(ana, job), states(ana, job)) == (("paused", "quota"), ["committed"])
    serve(ana, model := Model(last), HOUR_S + 60)
    assert model.prompts[0].results == ["committed"]
    assert (ending(ana, job), states(ana, job)) == (("done", None), ["committed"] * steps)
    assert ana.call("job.replay", id=job)["same"]


NOTE = then_ask_again("note.write", text="x")


def test_a_request_whose_step_was_held_is_not_thought_about_after_the_approval(ana):
    job = converse(ana, Model(then_ask_again("message.send", to="Maya", text="hi")))["job"]
    ana.call("step.approve", id=ana.call("step.held")[0]["id"])
    assert ending(ana, job) == ("done", None)
    serve(ana, model := Model())
    assert model.prompts == []


@pytest.mark.parametrize("is_power_cut", [False, True])
def test_cut_off_in_a_later_thought_it_keeps_its_steps_and_goes_no_further(ana, is_power_cut):
    async def hang_up(turns, nursery):
        with trio.move_on_after(100):
            nursery.start_soon(cut_power)
            await AgentLoop(turns, Model(NOTE, HANG)).ask(ASSISTANT, "cut-off", "do it")

    async def cut_power():
        await trio.sleep(50)
        if is_power_cut:
            ana.power_cut()
            assert ending(ana, "cut-off") == ("done", None)

    use_a_model(ana)
    in_shell(ana, hang_up)
    assert (ending(ana, "cut-off"), states(ana, "cut-off")) == (("done", None), ["committed"])
    serve(ana, model := Model())
    assert model.prompts == []


def test_cancelled_in_a_later_thought_it_is_taken_back(ana):
    class Slow(Model):
        async def propose(self, path, prompt):
            if prompt.results:
                ana.call("job.cancel", id=ana.call("job.list")[0]["id"])
            return await super().propose(path, prompt)

    job = converse(ana, Slow(NOTE, remind("in 1 hour")))["job"]
    assert (ending(ana, job), states(ana, job)) == (("cancelled", None), ["compensated"])


def queue(node, *texts, **options):
    principal = f"peer:{node.core[Mail].book.resolve('Maya').keys[0]}"
    for action in "agent.ask", "note.write":
        grant(node, action, who="Maya")
    use_a_model(node)
    add = node.core[Agent].questions.add
    return node.do(lambda core: [add(principal, text, **options).id for text in texts])


def test_the_owner_waits_behind_one_thought_however_many_questions_are_queued(ana):
    class Slow(Model):
        async def propose(self, path, prompt):
            await trio.sleep(10)
            return await super().propose(path, prompt)

    async def main(turns, nursery):
        nursery.start_soon((agent := AgentLoop(turns, model)).run)
        await trio.sleep(5)
        await agent.ask(ASSISTANT, "own", "mine")
        await trio.sleep(60)

    model = Slow(NOTE, remind("in 1 hour"), None, NOTE, None)
    jobs = queue(ana, "first", "second")
    in_shell(ana, main)
    assert [each.request for each in model.prompts] == ["first", "mine", "first", *["second"] * 2]
    assert [ending(ana, job) for job in ("own", *jobs)] == [("done", None)] * 3


def test_a_question_that_may_be_a_repeat_has_its_effects_held(ana):
    (job,) = queue(ana, "note it", labels=DOUBT)
    serve(ana, Model(NOTE))
    assert states(ana, job) == ["held"]


def test_if_the_disk_fails_in_a_later_thought_the_caller_is_told_and_the_job_ends(world, ana):
    class Unlucky(Model):
        async def propose(self, path, prompt):
            if prompt.results:
                ana.disk.fail()
            return await super().propose(path, prompt)

    with pytest.raises(Refusal, match="nothing was done"):
        converse(ana, Unlucky(NOTE, remind("in 1 hour")))
    ana.disk.mend()
    world.run(10)
    (job,) = ana.call("job.list")
    assert (job["state"], states(ana, job["id"])) == ("done", ["committed"])
    assert not ana.core[Agent].questions.in_hand
