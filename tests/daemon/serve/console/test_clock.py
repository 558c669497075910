import time
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.daemon.serve.console.helpers import press, visit
from waypost.daemon.shell.host_time import read_host_time


@pytest.mark.skipif(read_host_time().trusted, reason="this host's clock is synchronised")
def test_a_device_with_a_wild_date_is_questioned(phone, valley):
    questions = []
    phone.on("dialog", lambda dialog: questions.append(dialog.message))
    valley.call(valley.ana, "clock.set", time=datetime.now(UTC).isoformat())
    visit(phone, "mesh")
    phone.clock.set_system_time(time.time() + 365 * 86400)
    press(phone, "Set it from this device")
    expect(phone.get_by_text("The clock is set.")).to_be_visible()
    assert ["365 days later" in each for each in questions] == [True]
