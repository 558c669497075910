"""Requests that wait for the model, since its budget has run out."""

import pytest
import trio

from tests.daemon.agent.autonomy.helpers import ask, remind, then_ask_again
from tests.daemon.safety.helpers import Model, converse, ending, in_shell, limit, states
from waypost.daemon.agent.thinking.agent_loop import AgentLoop
from waypost.daemon.agent.thinking.question_runner import QuestionRunner
from waypost.providers.contract.errors import Refusal

HOUR_S = 3600


def serve(node, model, seconds=10):
    async def main(turns, nursery):
        nursery.start_soon(QuestionRunner(turns, AgentLoop(turns, model).take_up).run)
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
