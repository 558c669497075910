from dataclasses import replace

import pytest

from tests.daemon.safety.properties import Story, check_verdicts, random_case, verdict
from waypost.daemon.kernel.authority import Actor, Switch, Tier
from waypost.providers.contract.actions import Labels


def test_the_gate_permits_exactly_what_the_ladder_does():
    seen = check_verdicts(range(3000))
    assert min(seen[each] for each in ("no", "hold", "run")) > 150


def test_no_delegation_restriction_or_revocation_gains_authority():
    for seed in range(1000):
        request, grants, rest = random_case(seed)
        before = verdict(request, grants, rest)
        if request.actor.principal != "owner":
            in_person = replace(request, actor=Actor(request.actor.principal))
            assert before <= verdict(in_person, grants, rest), f"seed {seed}"
        more_read = request.labels | Labels(frozenset(["sensor:x"]), frozenset([("x.read", "x")]))
        narrower = [
            (replace(request, labels=more_read), grants, rest),
            (request, grants[1:], rest),
            (request, grants, rest | {"switches": frozenset(Switch)}),
            (request, grants, rest | {"ceiling": min(rest["ceiling"], Tier.REVERSIBLE)}),
        ]
        assert all(verdict(*case) <= before for case in narrower), f"seed {seed}"


@pytest.mark.parametrize("seed", range(8))
def test_every_effect_of_a_random_story_was_authorised(ana, seed):
    story = Story(ana, seed)
    story.tell(200)
    assert len(story.performed) > 10
