import re
import time

import pytest
from playwright.sync_api import expect

from tests.daemon.serve.console.helpers import heading, paired, press, visit


def sent(valley, text):
    return sum(each["text"] == text for each in valley.call(valley.ana, "mail.outbox"))


def press_unanswered(page, name):
    """The node does the work, and its answer is lost."""
    page.evaluate(
        """() => {
            const working = fetch;
            window.fetch = (url, options) => working(url, options).then((answer) => {
                if (!options.body.includes("idempotency_key")) return answer;
                window.fetch = working;
                throw new TypeError();
            });
        }"""
    )
    press(page, name)
    expect(page.get_by_role("status")).to_contain_text("did not answer")


def arrive(valley, to, text):
    with valley.together(valley.maya, valley.ana):
        step = valley.do(valley.maya, "message.send", to=to, text=text)
        valley.run(valley.maya.reaches, step["id"], "delivered")


@pytest.mark.parametrize("later_s", [0, 3600])
def test_a_lost_answer_and_a_reload_send_once_and_a_second_ok_goes(phone, valley, later_s):
    visit(phone, "mail/Hilltop")
    box, text = phone.get_by_label("Message to Hilltop"), f"OK {later_s}"
    box.fill(text)
    press_unanswered(phone, "Send")
    phone.clock.set_system_time(time.time() + later_s)
    phone.reload()
    press(phone, "Send")
    expect(phone.get_by_role("status")).to_contain_text("done only once")
    expect(box).to_be_empty()
    assert sent(valley, text) == 1
    box.fill(text)
    press(phone, "Send")
    expect(box).to_be_empty()
    assert sent(valley, text) == 2


def test_the_same_words_typed_anew_much_later_are_another_message(phone, valley):
    visit(phone, "mail/Hilltop")
    box = phone.get_by_label("Message to Hilltop")
    box.fill("roger")
    press_unanswered(phone, "Send")
    box.clear()
    phone.clock.set_system_time(time.time() + 3600)
    box.fill("roger")
    press(phone, "Send")
    expect(box).to_be_empty()
    assert sent(valley, "roger") == 2


def test_asking_again_after_a_lost_answer_acts_once(phone, valley):
    valley.call(valley.ana, "grant.give", action="message.send", tier=4)
    visit(phone, "agent")
    phone.get_by_label("What would you like done?").fill("tell Hilltop the pump is off")
    press_unanswered(phone, "Ask")
    phone.reload()
    press(phone, "Ask")
    expect(heading(phone)).to_have_text("Plan")
    assert sent(valley, "the pump is off") == 1


def test_a_halt_whose_answer_was_lost_does_not_swallow_the_next(phone, valley):
    visit(phone, "access")
    press_unanswered(phone, "Halt")
    for name in ("Lift the halt", "Halt", "Lift the halt"):
        press(phone, name)
        expect(phone.get_by_role("button", name=name, exact=True)).to_be_hidden()


def test_the_composer_says_who_gets_a_reply_and_new_mail_keeps_its_mark(phone, valley):
    valley.call(valley.maya, "group.change", name="Crew", add=["Ana"])
    valley.call(valley.ana, "group.change", name="crew", add=["Hilltop", "Maya"])
    arrive(valley, "Crew", "who has the key?")
    valley.do(valley.ana, "message.send", to="Maya", text="sent from elsewhere")
    row = phone.locator(".conversations > li", has_text="sent from elsewhere")
    expect(row).to_contain_text("New")
    row.click()
    expect(phone.locator(".messages")).to_contain_text(re.compile("Maya to Crew.*has the key"))
    expect(phone.get_by_text("Goes to Maya only, not to a group")).to_be_in_viewport()
    visit(phone, "mail")
    expect(row).not_to_contain_text("New")
    visit(phone, "mail/crew")
    expect(phone.get_by_text("Goes to Hilltop, Maya")).to_be_in_viewport()

    visit(phone, "people")
    phone.get_by_text("New group").click()
    phone.get_by_label("Name", exact=True).fill("CREW")
    press(phone, "Make the group")
    expect(phone.get_by_role("status")).to_contain_text("already")


def test_a_limited_device_sees_its_held_message_and_its_rights_are_told_truly(
    browser, phone, valley
):
    link = {"name": "tablet", "allow": ["mail.inbox,message.send,clock.set"], "to": ["Maya"]}
    with paired(browser, valley, link=link, timezone_id="Asia/Tokyo") as tablet:
        valley.call(valley.ana, "authority.halt", halted=True)
        visit(tablet, "mail/Maya")
        tablet.get_by_label("Message to Maya").fill("during the halt")
        press(tablet, "Send")
        shown = tablet.locator(".messages > li", has_text="during the halt")
        expect(shown).to_contain_text(re.compile(r"GMT\+9.*Needs approval"))
        valley.call(valley.ana, "authority.halt", halted=False)
    visit(phone, "access")
    expect(phone.get_by_text("Only with Maya:")).to_have_text(
        "Only with Maya: mail.inbox, message.send"
    )
    rights = phone.locator('section[data-key="The device tablet"] .detail')
    assert sorted(rights.all_text_contents()) == [
        "May make changes, without asking",
        "May read · only from Maya",
        "Runs without asking · sends to nobody but Maya",
    ]
