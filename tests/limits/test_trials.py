import re

import pytest

from tests.limits.trials import TRIALS


@pytest.mark.parametrize("trial", [t for t in TRIALS if not t.is_heavy], ids=lambda t: t.name)
def test_it_works_at_its_limit_and_says_why_not_above(trial, tmp_path_factory):
    assert trial.prepare(trial.limit, tmp_path_factory.mktemp("at"))() is None
    above = trial.prepare(trial.limit * 9 // 8 + 1, tmp_path_factory.mktemp("above"))
    assert re.search(trial.cause, above() or "not refused")
