"""The pages that show other people's radios."""

from playwright.sync_api import expect

from tests.daemon.serve.console.helpers import press, visit
from waypost.providers.contract.texts import StockRadio
from waypost.tools.radios.strangers import CHAT

# Where on the screen each letter of a word is.
LEFT_EDGES = """(element, word) => [...word].map((_, index) => {
    const text = element.firstChild, range = new Range(), at = text.data.indexOf(word) + index;
    range.setStart(text, at);
    range.setEnd(text, at + 1);
    return range.getBoundingClientRect().left;
})"""


def radio_id(valley, label):
    return StockRadio(valley.stage.crowds["Ana"].radios[label].number).id


def test_their_chat_is_shown_and_an_id_stays_whole_after_a_right_to_left_name(phone, valley):
    visit(phone, "channels")
    expect(phone.locator(".bubble")).to_contain_text([line.text for line in CHAT])
    word = radio_id(valley, "right to left")
    edges = phone.locator(".source", has_text=word).first.evaluate(LEFT_EDGES, word)
    assert edges == sorted(edges)


def test_the_one_of_two_namesakes_that_was_chosen_is_enrolled(phone, valley):
    visit(phone, "people")
    phone.get_by_text("Enrol a guest").click()
    radios = phone.get_by_label("Radio, by the name that it claims")
    expect(radios.get_by_role("option", name="Pickup")).to_have_count(2)
    expect(radios.get_by_role("option").first).to_contain_text("Heard")
    expect(radios.get_by_role("option").last).to_contain_text("Maya")  # A contact's radio.
    radios.select_option(chosen := radio_id(valley, "other twin"))
    phone.get_by_label("Call them").fill("Ivo")
    press(phone, "Enrol")
    expect(phone.get_by_role("button", name="Block: Ivo")).to_be_visible()
    assert [each["radio"] for each in valley.call(valley.ana, "guest.list")] == [chosen]
