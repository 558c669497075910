import pytest

from tests.fuzz import FINDINGS, TARGETS, target


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_pass(name):
    seeds = list(target(name).seeds())
    assert seeds
    for seed in seeds:
        target(name).check(seed)


@pytest.mark.parametrize("path", sorted(FINDINGS.glob("*/*")), ids=lambda path: path.name)
def test_what_once_failed_passes(path):
    target(path.parent.name).check(path.read_bytes())
