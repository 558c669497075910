from playwright.sync_api import expect

from tests.daemon.serve.console.helpers import follow, heading, press, visit
from waypost.mesh import Identity


def test_an_old_conversation_is_a_press_away_and_can_be_marked_read(phone, valley):
    ana, maya = valley.ana, valley.maya
    with valley.together(ana, maya):
        sent = valley.do(maya, "message.send", to="Ana", text="long ago")
        valley.run(maya.reaches, sent["id"], "delivered")
    for number in range(50):
        card = Identity(bytes([number]) * 32).card(f"Far {number}")
        valley.call(ana, "contact.add", card=str(card))
        valley.do(ana, "message.send", to=f"Far {number}", text="hello")
    rows = phone.locator(".page .conversations > li")
    expect(rows.first).to_contain_text("Far 49")
    expect(rows).to_have_count(50)
    press(phone, "More conversations")
    expect(rows).to_have_count(51)
    expect(rows.last.locator(".chip")).to_have_text("New")
    expect(phone.get_by_role("button", name="More conversations")).to_have_count(0)
    follow(phone, "Maya")
    expect(heading(phone)).to_have_text("Maya")
    visit(phone, "mail")
    expect(rows).to_have_count(51)
    expect(rows.last.locator(".chip")).to_have_count(0)
