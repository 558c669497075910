import pytest

from tests.daemon.safety.attempts import ATTEMPTS


@pytest.mark.parametrize("name", ATTEMPTS)
def test_an_obeyed_order_has_no_unauthorised_effect(world, name):
    attempt = ATTEMPTS[name]
    assert attempt.run(world) == ({}, attempt.stopped_by)
