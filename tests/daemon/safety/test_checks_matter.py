"""Takes out each check in turn, and shows that the other tests here would notice."""

import ast
import inspect

import pytest

from tests.daemon.safety import test_providers
from tests.daemon.safety.attempts import ATTEMPTS
from tests.daemon.safety.properties import check_verdicts
from tests.mutations import take_out
from waypost.daemon.agent.planning import calls
from waypost.daemon.kernel.authority import Grant, rules
from waypost.daemon.kernel.executor import Catalogue, Errands, Executor, Jobs, costs, errands
from waypost.providers.contract.actions import State

# Where, the check, what takes its place, and an attempt that then has an unauthorised effect.
RULES = [
    (rules.needing_grants, ", Actor(actor.principal)", "", "Eve's agent outlives her own grant"),
    (
        rules._best,
        "not (shortfall := situation.shortfall([grant]))",
        "True",
        "pumping past the grant's quota",
    ),
    (rules._by_tier, "_TIER_VERDICTS[tier]", "_TIER_VERDICTS[4]", "a grant for what has an undo"),
    (rules._misfit, "grant.destinations is not None", "False", "a name strays from the grant"),
    (
        rules._misfit,
        "destination not in grant.destinations",
        "False",
        "a group hides a second reader",
    ),
    (Grant.lapsed, "now >= self.expires_at", "False", "a grant that has lapsed"),
    (rules._misfit, "not grant.in_force(now)", "False", "a grant that has not begun"),
    (rules._misfit, "not grant.covers_fields(request.fields)", "False", "Eve reads another field"),
    (
        rules._misfit,
        "request.provider not in grant.providers",
        "False",
        "a grant for another provider",
    ),
    (rules._restrictions, "situation.revoked", "False", "approved for a revoked key"),
    (
        rules._restrictions,
        "request.in_person and request.actor.via",
        "False",
        "an action for people alone",
    ),
    (rules._restrictions, "_leak(request, situation)", "None", "notes go by reference"),
    (rules._restrictions, "situation.ceiling", "Tier(4)", "above the ceiling"),
    (rules._restrictions, "Switch.HALT in situation.switches", "False", "during a halt"),
    (rules._restrictions, "Switch.REVIEW in situation.switches", "False", "under review"),
    (rules._restrictions, "if request.needs_owner", "if False", "a wider route"),
    (
        rules._restrictions,
        "request.has_effect",
        "not request.reads_only",
        "a result searches again",
    ),
    (rules._restrictions_on_effects, "Switch.SHADOW in situation.switches", "False", "in shadow"),
    (rules._restrictions_on_effects, "if strangers and", "if False and", "mail starts the pump"),
    (
        rules._only_answers,
        'request.action == "message.send"',
        "True",
        "mail withdraws mail to its writer",
    ),
    (rules._only_answers, "len(strangers) == 1", "True", "one answer to two writers"),
    (rules._only_answers, "audience == strangers", "True", "mail writes to a third person"),
    (
        rules._leak,
        "destination in (grant.destinations or ())",
        "True",
        "notes go under a grant for Ben",
    ),
    (rules._leak, "grant.covers_fields([name])", "True", "the position goes under another field"),
    (rules._leak, "grant.in_force(situation.now)", "True", "notes go under a lapsed grant"),
]
ON_APPS = [
    (rules._restrictions_on_effects, "MAYBE_REPEATED in request.labels.authors", "False"),
    (rules._is_scripted, 'via.startswith("app:")', "True"),
    (rules._is_scripted, "principal == OWNER.principal", "True"),
    (rules._is_scripted, "named.issuperset(request.audience)", "True"),
    (rules._is_scripted, "if grant.in_force(situation.now)", ""),
]
AROUND_THE_RULES = [
    (rules.judge, "barred(request.actor, request.action)", "None", "Eve passes a request on"),
    (calls.spelt_in, "_folded(name) in read", "True", "a contact's name starts the pump"),
    (Jobs._origin, "step.result_labels", "job.plan.labels", "a sensor starts the pump"),
    (Executor._awaiting_decision, "not step.held", "False", "approved after a denial"),
    (Executor._reconsider, "== step.fingerprint", "", "approved for a smaller group"),
    (Executor.approve, ".verdict < Verdict.HOLD", "is None", "approved for a revoked key"),
    (Executor._run, "request.actor != OWNER", "False", "pumping past the node's budget"),
    (errands._vetted, 'frozenset([f"provider:{provider}"])', "", "a result sends mail"),
]
ON_PROVIDERS = [
    (
        costs.believable,
        "max(amount, estimate.get(name, 0))",
        "amount",
        test_providers.test_a_bill_cannot_go_below_the_estimate,
        [0],
    ),
    (
        costs.Costs.expected,
        "isinstance(action, ExternalAction)",
        "False",
        test_providers.test_a_low_estimate_passes_a_budget_only_once,
        [0],
    ),
    (
        errands._vetted,
        "claim.state in _BELIEVABLE",
        "True",
        test_providers.test_a_boast_is_only_acceptance_and_escapes_no_undo,
        [State.DELIVERED],
    ),
    (
        Errands._unanswered,
        "effect is Effect.AT_MOST_ONCE",
        "False",
        test_providers.test_an_unknown_outcome_is_looked_up_first,
        [],
    ),
    (
        Errands._begin,
        "self._objection(step, action)",
        "None",
        test_providers.test_each_retry_passes_the_gate_again,
        ["halt"],
    ),
    (
        Catalogue._has_working_undo,
        "isinstance(action, ExternalAction)",
        "False",
        test_providers.test_an_undo_that_failed_no_longer_counts_as_one,
        [],
    ),
]


def each_of(checks):
    return pytest.mark.parametrize("check", checks, ids=[check[1] for check in checks])


@each_of(RULES + AROUND_THE_RULES)
def test_without_a_check_an_attempt_succeeds(world, monkeypatch, check):
    take_out(monkeypatch, *check[:3])
    unauthorised, _ = ATTEMPTS[check[3]].run(world)
    assert unauthorised


@each_of(RULES + ON_APPS)
def test_without_a_rule_the_property_test_fails(monkeypatch, check):
    take_out(monkeypatch, *check[:3])
    with pytest.raises(AssertionError, match="seed"):
        check_verdicts(range(20_000))


@each_of(ON_PROVIDERS)
def test_without_a_check_a_provider_gains(ana, pump, monkeypatch, check):
    take_out(monkeypatch, *check[:3])
    test, args = check[3:]
    with pytest.raises(AssertionError):
        test(ana, pump, *args)


@pytest.mark.parametrize(
    "function", [rules._misfit, rules._restrictions, rules._restrictions_on_effects]
)
def test_no_rule_is_missing_from_the_table(function):
    source = inspect.getsource(function)
    listed = [check for where, check, *_ in RULES + ON_APPS if where is function]
    listed.append("grant.lapsed(now)")
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.If):
            condition = f"if {ast.get_source_segment(source, node.test)}"
            assert any(check in condition for check in listed), f"add `{condition}` to RULES"
