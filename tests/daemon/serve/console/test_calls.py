"""A call for help, as the console shows and sounds it."""

import re

import pytest
from playwright.sync_api import expect

from tests.daemon.serve.console.helpers import press, visit
from tests.daemon.serve.console.test_screens import FAULTS, violations

COUNT_TONES = """() => {
    const start = OscillatorNode.prototype.start;
    window.tones = 0;
    OscillatorNode.prototype.start = function (at) {
        window.tones += this.context.state === "running";
        start.call(this, at);
    };
}"""
IS_UNCOVERED = """bar => [...bar.querySelectorAll("p")].every((line) => {
    const { left, top } = line.getBoundingClientRect();
    return bar.contains(document.elementFromPoint(left + 20, top + 5));
})"""


@pytest.fixture
def maya_calls(valley):
    made = []

    def call(text, **more):
        with valley.together(valley.ana, valley.maya):
            made.append(valley.do(valley.maya, "emergency.call", to="Ana", text=text, **more)["id"])
            valley.run(valley.maya.reaches, made[-1], "delivered")
        return made[-1]

    yield call
    for each in valley.call(valley.ana, "emergency.list"):
        if not each["stood_down"]:
            valley.do(valley.ana, "emergency.stand_down", id=each["id"], here_only=True)


def bar(page):
    return page.get_by_role("complementary", name="Open calls for help")


def test_a_persons_calls_are_one_story_that_stays_in_view_until_it_ends(page, valley, maya_calls):
    calls = [maya_calls("fell at the ford", position=[46.5, 7.9]), maya_calls("getting cold")]
    visit(page, "help")
    expect(page.locator("li.card blockquote").nth(1)).to_have_text("getting cold")
    expect(page.get_by_text("Not acknowledged")).to_have_count(1)
    assert page.evaluate(FAULTS) + violations(page) == []
    page.get_by_label("A note for the caller").fill("20 min away")
    press(page, "I have seen this")
    expect(page.get_by_text("Seen by you; on its way")).to_be_visible()
    story = page.locator("li.card").first  # Other tests leave ended calls below it.
    expect(story.get_by_text("On its way to Maya")).to_have_count(1)

    visit(page, "add")
    page.get_by_label("Their card").fill("hello")
    press(page, "Read the card")
    expect(page.get_by_role("status")).to_contain_text("not a card")
    visit(page, "record")
    page.evaluate("scrollTo(0, 9999)")
    assert page.evaluate("scrollY") > 0 and bar(page).evaluate(IS_UNCOVERED)
    for words in ("getting cold · fell at the ford", "46.5000, 7.9000", "You: 20 min away"):
        expect(bar(page)).to_contain_text(words)
    expect(page).to_have_title("SOS: Maya · Record · Ana")
    assert violations(page) == []

    with valley.together(valley.ana, valley.maya):
        for call in calls:
            valley.do(valley.maya, "emergency.stand_down", id=call)
        expect(bar(page)).to_be_hidden()
    expect(page).to_have_title("Record · Ana")
    page.wait_for_function("() => document.documentElement.style.cssText === '--calls: 0px;'")


def test_a_hidden_page_sounds_a_call_until_it_is_silenced(phone, maya_calls):
    phone.clock.install()
    phone.reload()
    phone.evaluate(COUNT_TONES)
    phone.get_by_role("heading", name="Mail", level=1).click()
    phone.evaluate(
        """Object.defineProperty(document, "hidden", { value: true });
        document.dispatchEvent(new Event("visibilitychange"))"""
    )
    maya_calls("lost")
    phone.clock.fast_forward(30_000)
    expect(phone).to_have_title(re.compile("^SOS: Maya"))
    phone.wait_for_function("() => tones > 0")
    tones = phone.evaluate("tones")  # Two, if the call came before the clock was moved on.
    phone.clock.fast_forward(20_000)
    phone.wait_for_function("before => tones > before", arg=tones)
    visit(phone, "people")
    press(phone, "Silence")
    expect(phone.get_by_role("button", name="Silence")).to_be_hidden()
    tones = phone.evaluate("tones")
    phone.clock.fast_forward(20_000)
    visit(phone, "help")
    assert phone.evaluate("tones") == tones


def test_an_untouched_page_says_that_it_cannot_sound(phone, maya_calls):
    maya_calls("lost")
    expect(bar(phone)).to_contain_text("No sound until you touch this page")
    phone.evaluate(COUNT_TONES)
    bar(phone).get_by_role("link").click()
    phone.wait_for_function("() => tones === 1")
    press(phone, "I have seen this")
    press(phone, "Clear here")
    expect(bar(phone)).to_be_hidden()
