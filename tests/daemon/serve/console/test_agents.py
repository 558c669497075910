"""From the list of agents to a run, and to the artifact that it keeps."""

from playwright.sync_api import expect

from tests.daemon.serve.console.helpers import MARKUP, follow, heading, paired, press, visit
from tests.daemon.serve.console.test_screens import FAULTS, violations


def look(page, title, text):
    expect(heading(page)).to_have_text(title)
    expect(page.locator(".page")).to_contain_text(text)
    assert page.evaluate(FAULTS) + violations(page) == []


def test_a_report_becomes_a_row_that_can_be_downloaded(phone):
    visit(phone, "agent")
    follow(phone, "All agents")
    look(phone, "Agents", "Morning brief")
    follow(phone, "Triage")
    look(phone, "Triage", "Nothing outside its workspace")
    phone.get_by_label("Request").fill(f'Smoke at the "old" mill, {MARKUP}')
    press(phone, "Run")
    look(phone, "Run", "Filled in by a model")
    follow(phone, "Back")
    look(phone, "triage", "reports.csv")
    follow(phone, "reports.csv")
    look(phone, "reports.csv", f'Placethe "old" mill, {MARKUP}')
    with phone.expect_download() as download:
        press(phone, "Download")
    assert download.value.path().read_text().startswith("time,kind,urgency,place,people,request")


def test_a_brief_says_which_grants_it_lacks_and_keeps_each_version(browser, valley):
    valley.call(valley.ana, "agent.run", agent="morning-brief")
    with paired(browser, valley, "desktop", color_scheme="dark") as page:
        visit(page, "instance/morning-brief")
        look(page, "morning-brief", "waypost grant mail.read --who agent:morning-brief")
        valley.call(valley.ana, "grant.give", action="status.read", who="agent:morning-brief")
        page.get_by_label("Hours").fill("soon")
        press(page, "Run")
        expect(page.locator("#toast")).to_contain_text("is not of type 'number'")
        page.get_by_label("Hours").fill("12")
        press(page, "Run")
        look(page, "Run", "links up")
        follow(page, "Back")
        follow(page, "brief.md")
        look(page, "brief.md", "Version 1")
