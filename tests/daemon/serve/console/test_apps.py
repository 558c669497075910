import re

import pytest
from playwright.sync_api import expect

from tests.daemon.apps.helpers import released
from tests.daemon.serve.console.helpers import follow, heading, paired, press, visit

MEMO = "name: memo\ntitle: {}\nview: {{text: Hello}}\n"


@pytest.fixture
def hub(valley):
    def call(method, **params):
        return valley.call(valley.ana, method, **params)

    yield call
    for app in call("app.list"):
        call("app.remove", name=app["name"])


def submit(page, label, **values):
    page.locator(".running summary", has_text=label).click()
    form = page.locator(".running").get_by_role("form", name=label)
    for name, value in values.items():
        form.locator(f"[name={name}]").fill(value)
    form.get_by_role("button").click()


def type_and_update(page, old, new):
    """In one go, so that no review of the new text can come between."""
    page.get_by_role("button", name="Allow and update").evaluate(
        """(button, [old, typed]) => {
            const box = document.querySelector(".source-box");
            box.value = box.value.replace(old, typed);
            box.dispatchEvent(new Event("input"));
            button.click();
        }""",
        [old, new],
    )


def test_update_installs_what_was_just_typed_unless_it_needs_a_review(phone, hub):
    hub("app.install", name="memo", source=MEMO.format("First"), inputs={})
    visit(phone, "edit/memo")
    type_and_update(phone, "First", "Second")
    expect(heading(phone)).to_have_text("Second")
    visit(phone, "edit/memo")
    type_and_update(phone, "Call it", "Every hour, send Maya 'Hi'.\nCall it")
    expect(phone.locator("#toast")).to_contain_text("Nothing was installed")
    expect(phone.locator(".claims").first).to_contain_text("Maya")
    assert "Maya" not in hub("app.source", name="memo")


def test_an_edit_does_not_undo_an_upgrade_made_elsewhere(phone, hub):
    hub("app.install", name="memo", source=MEMO.format("First"), inputs={})
    visit(phone, "edit/memo")
    box = phone.get_by_label("The app")
    box.fill(box.input_value().replace("Hello", "Goodbye"))
    hub("app.install", name="memo", source=MEMO.format("Newer"), inputs={})
    phone.reload()
    expect(phone.get_by_text("was changed elsewhere")).to_be_visible()
    expect(phone.get_by_role("button", name="Allow and update")).to_be_hidden()
    press(phone, "Start over from that version")
    expect(box).to_have_value(re.compile("Newer"))
    expect(phone.get_by_role("button", name="Allow and update")).to_be_visible()


def test_a_draft_keeps_its_warning_of_what_was_left_out(phone, hub):
    hub("sensor.add", name="tank", source="push")
    visit(phone, "edit")
    phone.get_by_label("What should it do?").fill("warn Maya when the tank is below 20 at night")
    press(phone, "Draft it")
    expect(phone.get_by_text("Left out: “at night”")).to_be_visible()
    phone.reload()
    expect(phone.get_by_text("Left out: “at night”")).to_be_visible()


def test_check_in_is_updated_and_says_who_was_called_and_what_changed_nothing(phone, hub):
    hub("app.install", name="check-in", source=released("check-in"), inputs={"team": "Maya"})
    visit(phone, "app/check-in")
    follow(phone, "Review the update")
    press(phone, "Review with these settings")
    press(phone, "Allow and update")
    submit(phone, "Take someone off the board", who="Zed")
    expect(phone.locator("#toast")).to_contain_text("Nothing was changed")
    submit(phone, "Need help", note="stuck")
    expect(phone.locator("#toast")).to_contain_text("Calling Maya for help")
    expect(phone.locator(".running .danger")).to_have_text("Ana needs help. stuck")
    press(phone, "Safe now")
    expect(phone.locator(".running .danger")).to_be_hidden()
    follow(phone, "Settings")
    expect(phone.locator(".claims").last).to_have_text("Its authority is unchanged.")


def test_times_are_in_the_devices_zone_and_say_so(browser, valley, hub):
    hub("app.install", name="ics-213", inputs={})
    values = {"number": "1", "to": "A", "from": "B", "subject": "C", "message": "D"}
    hub("app.press", name="ics-213", button="send", values=values | {"date": "2026-07-16T12:00Z"})
    with paired(browser, valley, timezone_id="Asia/Kathmandu") as page:
        visit(page, "app/ics-213")
        expect(page.locator(".running")).to_contain_text("2026-07-16 17:45")
        expect(page.get_by_text("UTC+5:45")).to_be_visible()
