"""A few seeds of the fault simulation, and proof that it can fail."""

import pytest

from tests.mesh.faults.story import Story
from waypost.mesh.state.marks import Marks
from waypost.mesh.traffic.duty import DutyCycle


def play(seed):
    story = Story(seed)
    story.run()
    return story.world


@pytest.mark.parametrize("seed", range(5))
def test_safety_holds_under_faults_and_mail_arrives_once_links_heal(seed):
    assert play(seed).tally["Delivered"], f"python -m tests.mesh.faults --seeds {seed} --trace"


def test_a_seed_replays_frame_for_frame():
    assert play(8).history.digest() == play(8).history.digest()


@pytest.mark.parametrize(
    ("owner", "method", "broken", "finding"),
    [
        (Marks, "proof_for", lambda self, lock: None, "twice"),
        (DutyCycle, "spend", lambda self, now, airtime_s: None, "overspent the duty cycle"),
    ],
)
def test_a_planted_fault_is_found(monkeypatch, owner, method, broken, finding):
    monkeypatch.setattr(owner, method, broken)
    with pytest.raises(AssertionError, match=finding):
        for seed in range(50):
            play(seed)
