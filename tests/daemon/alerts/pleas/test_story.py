"""A few seeds of the simulation, and proof that it fails without any one of the safeguards."""

import pytest

from tests.daemon.alerts.pleas.story import Story
from tests.mutations import take_out
from waypost.daemon.alerts.emergency.pleas import Pleas
from waypost.daemon.alerts.notify import rounds
from waypost.daemon.alerts.notify.notifier import Notifier
from waypost.daemon.alerts.notify.owner_radio import OwnerRadio
from waypost.daemon.kernel.authority import rules
from waypost.daemon.people.guests.incoming import IncomingTexts
from waypost.daemon.people.guests.replays import Replays
from waypost.daemon.people.guests.texts import Texts

# What it is for, where, the safeguard, what takes its place, and a seed that then fails.
SAFEGUARDS = [
    ("repeats", rounds.is_news, "not alert.rounds", "False", 5),
    (
        "wording",
        IncomingTexts._weigh,
        "weigh(visit.whole)",
        "Plea(2 * (visit.whole[:3] == 'sos'))",
        0,
    ),
    ("forms", IncomingTexts.hear, "if plea and", "if plea and not self._is_asked(talk) and", 0),
    ("the gate", rules.judge, "request.action == SOS and", "False and", 0),
    ("strangers", Pleas.hear, "self._of_stranger(visit, plea)", "None", 21),
    ("crowds", OwnerRadio.perform, "self._sum_up(self.pinned, args.caller)", "False", 12),
    ("order", Texts._rank, "rank, sending.haste", "rank, Haste.ANSWER", 10),
    ("busy air", IncomingTexts.reply, "not isinstance(reply, Urgent)", "True", 0),
    ("killed alert", Notifier.advance, "self.rounds.was_cut_off(alert)", "False", 0),
    ("killed answer", IncomingTexts.reply, "elif visit.is_enrolled", "elif False", 0),
    ("replays", Replays.is_new, "return False", "return True", 1),
    (
        "the disk",
        IncomingTexts.hear,
        "if plea and",
        "if plea and not self._record.is_in_memory and",
        1,
    ),
    ("truth", Pleas._who_has_it, "self._can_alert()", "True", 2),
]


@pytest.mark.parametrize("seed", range(8))
def test_a_plea_reaches_a_person_and_its_caller_is_told_the_truth(tmp_path, seed):
    story = Story(seed, tmp_path)
    story.run()
    assert story.tally["pleas"], f"python -m tests.daemon.alerts.pleas --seeds {seed} --trace"


@pytest.mark.parametrize("safeguard", SAFEGUARDS, ids=[each[0] for each in SAFEGUARDS])
def test_it_fails_without(tmp_path, monkeypatch, safeguard):
    take_out(monkeypatch, *safeguard[1:4])
    with pytest.raises(AssertionError, match=r"was told|no answer|a replay|an alert"):
        for seed in range(safeguard[4], safeguard[4] + 100):
            Story(seed, tmp_path / str(seed)).run()
