from playwright.sync_api import expect

from tests.daemon.console.helpers import follow, heading, press, visit
from waypost.mesh import Identity


def test_an_old_conversation_is_a_page_away_and_can_be_marked_read(phone, valley):
    ana, maya = valley.ana, valley.maya
    with valley.together(ana, maya):
        sent = valley.do(maya, "message.send", to="Ana", text="long ago")
        valley.run(maya.reaches, sent["id"], "delivered")
    for number in range(30):
        card = Identity(bytes([number]) * 32).card(f"Far {number}")
        valley.call(ana, "contact.add", card=str(card))
        valley.do(ana, "message.send", to=f"Far {number}", text="hello")
    rows = phone.locator(".page .conversations > li")
    expect(rows.first).to_contain_text("Far 29")
    expect(rows).to_have_count(30)
    press(phone, "Earlier conversations")
    expect(rows).to_have_count(1)
    expect(rows.locator(".chip")).to_have_text("New")
    follow(phone, "Maya")
    expect(heading(phone)).to_have_text("Maya")
    visit(phone, "mail")
    press(phone, "Earlier conversations")
    expect(rows).to_have_count(1)
    expect(rows.locator(".chip")).to_have_count(0)
    press(phone, "Later conversations")
    expect(rows).to_have_count(30)
