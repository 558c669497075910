import re
import time

from playwright.sync_api import expect

from tests.daemon.serve.console.helpers import follow, heading, paired, press, visit
from waypost.mesh import Identity


def bubble(page, text):
    return page.locator(".messages > li", has_text=text)


def outbox(valley, text):
    return [each for each in valley.call(valley.ana, "mail.outbox") if text in each["text"]]


def test_from_pairing_to_delivery_an_approval_an_app_and_revoking(page, valley):
    ana, hilltop, maya = valley.ana, valley.hilltop, valley.maya
    tag = page.viewport_size["width"]
    assert not page.evaluate("isSecureContext")

    follow(page, "Write")
    page.locator(".page").get_by_role("link", name="Maya").click()
    page.get_by_label("Message to Maya").fill(news := f"gate {tag} is open")
    press(page, "Send")
    expect(bubble(page, news)).to_contain_text("Waiting")
    page.get_by_label("Message to Maya").press_sequentially("half typ")
    with valley.together(ana, hilltop):
        expect(bubble(page, news)).to_contain_text(re.compile("With a relay.*Hilltop took"))
    with valley.together(hilltop, maya):
        valley.wait(lambda: any(e["text"] == news for e in valley.call(maya, "mail.inbox")))
        valley.wait(lambda: not valley.call(hilltop, "status")["mail"]["relayed_bundles"])
    expect(bubble(page, news)).to_contain_text("With a relay")
    with valley.together(hilltop, ana):
        expect(bubble(page, news)).to_contain_text("Delivered")
    page.keyboard.type("ed")
    expect(page.get_by_label("Message to Maya")).to_have_value("half typed")
    bubble(page, news).get_by_role("link").click()
    expect(page.locator(".timeline")).to_contain_text(re.compile("took custody.*its proof fits"))
    visit(page, "mesh")
    expect(page.get_by_text("Hilltop took mail for them")).to_be_visible()

    with valley.together(ana, maya):
        for verdict, state in [("Deny", "Rejected"), ("Approve", "Delivered")]:
            follow(page, "Agent")
            page.get_by_label("What would you like done?").fill(f"tell Maya {verdict} {tag}")
            press(page, "Ask")
            expect(page.locator(".quoted")).to_contain_text(
                re.compile(f"Written by a model.*Maya.*{verdict} {tag}")
            )
            assert not outbox(valley, f"{verdict} {tag}")
            press(page, verdict)
            expect(page.locator(".card .chip")).to_have_text(state)

        follow(page, "Apps")
        follow(page, "Team check-in")
        page.get_by_label("Who is told by mail").fill("Maya")
        press(page, "Review with these settings")
        expect(page.locator(".claims")).to_contain_text("Maya")
        press(page, "Allow and install")
        page.locator(".running summary", has_text="Delayed").click()
        form = page.locator(".running").get_by_role("form", name="Delayed")
        form.get_by_label("Note").fill(f"ford {tag}")
        form.get_by_role("button").click()
        expect(page.get_by_role("row", name=f"ford {tag}")).to_contain_text("delayed")
        valley.run(ana.reaches, outbox(valley, f"ford {tag}")[0]["id"], "delivered")
    follow(page, "Settings")
    expect(page.get_by_label("Who is told by mail")).to_have_value("Maya")
    page.get_by_label("Who is told by mail").clear()
    press(page, "Review with these settings")
    press(page, "Allow and update")
    expect(page.locator(".claims").first).not_to_contain_text("Maya")
    press(page, "Remove")
    expect(page.get_by_text("No apps are installed")).to_be_visible()

    visit(page, "access")
    page.get_by_role("listitem").filter(has_text="This device").get_by_role("button").click()
    expect(page.get_by_text("This browser is not paired")).to_be_visible()
    assert "Maya" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_limited_device_sees_only_its_mail_until_it_is_revoked(browser, valley):
    for sender in (valley.hilltop, valley.maya):
        with valley.together(sender, valley.ana):
            sent = valley.do(sender, "message.send", to="Ana", text=f"from {sender.name}")
            valley.run(sender.reaches, sent["id"], "delivered")
    link = {"name": "tablet", "allow": ["mail.inbox"], "to": ["Maya"]}
    with paired(browser, valley, link=link) as page:
        expect(page.locator(".conversations .title")).to_have_text(["Maya"])
        expect(page.get_by_role("link")).to_have_text([re.compile("^Mail1"), re.compile("New")])
        visit(page, "mail/Hilltop")
        expect(page.get_by_text("Nothing here yet")).to_be_visible()
        visit(page, "record")
        expect(page.get_by_text("may not use record.search")).to_be_visible()
        valley.call(valley.ana, "token.revoke", name="tablet")
        expect(page.get_by_text("This browser is not paired")).to_be_visible()


def test_it_hangs_up_while_the_phone_sleeps_and_then_catches_up(phone, valley):
    def set_hidden(hidden):
        phone.evaluate(
            """value => {
                Object.defineProperty(document, "hidden", { value, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )

    visit(phone, "mail/Hilltop")
    with phone.expect_event("requestfailed", lambda request: "/rpc/events" in request.url):
        set_hidden(True)
    with valley.together(valley.hilltop, valley.ana):
        sent = valley.do(valley.hilltop, "message.send", to="Ana", text="while you slept")
        valley.run(valley.hilltop.reaches, sent["id"], "delivered")
    set_hidden(False)
    expect(bubble(phone, "while you slept")).to_be_visible()


def test_a_message_whose_answer_was_lost_is_kept_and_sent_once(phone, valley):
    visit(phone, "mail/Hilltop")
    phone.get_by_label("Message to Hilltop").fill("only once")
    phone.reload()
    expect(phone.get_by_label("Message to Hilltop")).to_have_value("only once")
    phone.evaluate(
        """() => {
            window.working = fetch;
            window.fetch = (...call) => working(...call).then(() => Promise.reject());
        }"""
    )
    press(phone, "Send")
    expect(phone.get_by_role("status")).to_contain_text("did not answer")
    expect(phone.get_by_text("may be out of date")).to_be_visible()
    phone.evaluate("() => { window.fetch = working }")
    press(phone, "Send")
    expect(phone.get_by_label("Message to Hilltop")).to_be_empty()
    expect(phone.get_by_text("may be out of date")).to_be_hidden()
    assert len(outbox(valley, "only once")) == 1


def test_a_call_for_help_by_keyboard_alone(phone, valley):
    def use(name):
        for _ in range(30):
            phone.keyboard.press("Tab")
            if phone.evaluate("document.activeElement.textContent") == name:
                return phone.keyboard.press("Enter")
        raise AssertionError(f"Tab never reaches {name}")

    use("SOS")
    expect(heading(phone)).to_be_focused()
    expect(phone.get_by_text("reaches no emergency service")).to_be_in_viewport()
    use("Send the call")
    expect(phone.get_by_label("Yes, I mean to send this")).to_be_focused()
    assert valley.call(valley.ana, "emergency.list") == []
    phone.keyboard.press("Space")
    use("Send the call")
    expect(phone.get_by_text("Not acknowledged")).to_be_visible()
    with valley.together(valley.ana, valley.maya):
        heard = valley.wait(lambda: valley.call(valley.maya, "emergency.list"))
        valley.do(valley.maya, "emergency.acknowledge", id=heard[0]["id"])
        expect(phone.get_by_text("Seen by Maya")).to_be_visible()
    use("Stand down")
    expect(phone.get_by_text("Earlier calls")).to_be_visible()


def test_a_scanned_card_is_trusted_only_by_a_press(phone, valley):
    def names():
        return [each["name"] for each in valley.call(valley.ana, "contact.list")]

    visit(phone, "add")
    phone.get_by_label("Their card").fill("hello")
    press(phone, "Read the card")
    expect(phone.get_by_role("status")).to_contain_text("not a card")
    phone.get_by_label("Their card").fill(
        f"http://hub/console/#/add/{Identity(bytes(32)).card('Ben', None)}"
    )
    press(phone, "Read the card")
    expect(phone.get_by_text("Name not verified")).to_be_visible()
    assert "Ben" not in names()
    press(phone, "Trust this card")
    expect(heading(phone)).to_have_text("People")
    assert "Ben" in names()

    phone.goto(valley.call(valley.maya, "contact.link", console=phone.url)["url"])
    known = {each["name"]: each["code"] for each in valley.call(valley.maya, "contact.list")}
    expect(phone.locator(".code")).to_have_text(known["Ana"])


def test_an_app_is_written_in_english_edited_as_source_and_shared(phone, valley):
    visit(phone, "edit")
    box, preview = phone.get_by_label("The app"), phone.locator(".preview")
    box.fill(english := box.get_attribute("placeholder"))
    expect(preview).to_contain_text("Add")
    box.fill(english + "\nDance a jig.")
    expect(phone.locator(".banner")).to_contain_text("5")
    expect(phone.get_by_role("button", name="Allow and install")).to_be_hidden()
    box.fill(english)
    press(phone, "Source")
    expect(box).to_have_value(re.compile("name: diary"))
    box.fill(box.input_value() + "\ntitle: Field diary")
    expect(preview).to_contain_text("Field diary")
    press(phone, "Allow and install")
    expect(heading(phone)).to_have_text("Field diary")
    phone.get_by_text("Share it").click()
    phone.get_by_role("combobox").select_option("Maya")
    press(phone, "Send the offer")
    with valley.together(valley.ana, valley.maya):
        offers = valley.wait(lambda: valley.call(valley.maya, "app.offers"))
    assert offers[0]["title"] == "Field diary"


def test_a_models_draft_is_marked_and_installed_only_after_review(phone, valley):
    valley.call(valley.ana, "sensor.add", name="tank", source="push")
    visit(phone, "agent")
    phone.get_by_label("What would you like done?").fill("warn Maya when the tank is below 20")
    press(phone, "Ask")
    expect(phone.locator(".quoted")).to_contain_text(re.compile("Drafted by a model.*20", re.S))
    press(phone, "Start over")
    expect(phone.get_by_label("The app")).to_be_empty()
    phone.get_by_label("What should it do?").fill("warn Maya when the tank is below 20")
    press(phone, "Draft it")
    expect(phone.locator(".claims")).to_contain_text("Maya")
    press(phone, "Allow and install")
    expect(phone.get_by_text("What it may do")).to_be_visible()


def test_grants_the_clock_and_the_record(phone, valley):
    valley.call(valley.ana, "grant.give", action="note.write", who="Maya")
    visit(phone, "access")
    press(phone, label := "Revoke: note.write for Maya")
    expect(phone.get_by_role("button", name=label)).to_be_hidden()
    for name, halted in [("Halt", True), ("Lift the halt", False)]:
        press(phone, name)
        expect(phone.get_by_role("button", name=name, exact=True)).to_be_hidden()
        assert valley.call(valley.ana, "status")["halted"] is halted
    visit(phone, "mesh")
    press(phone, "Set it from this device")
    expect(phone.get_by_text("Trusted", exact=True)).to_be_visible()
    valley.do(valley.ana, "message.send", to="Maya", text="a zebra crossed")
    visit(phone, "record")
    expect(phone.locator(".rows")).not_to_contain_text("budget was charged")
    phone.get_by_role("searchbox").fill("zebra started")
    phone.keyboard.press("Enter")
    expect(phone.locator(".rows > li")).to_have_count(1)
    follow(phone, "The gate let it run")
    expect(phone.locator(".rows")).to_contain_text("message.send was asked for")


def test_mail_that_waited_says_when_it_was_written(phone, valley):
    with valley.together(valley.ana, valley.maya):
        valley.do(valley.maya, "message.send", to="Ana", text="bridge open")
        follow(phone, "Maya")
        expect(bubble(phone, "bridge open")).to_be_visible()
    expect(bubble(phone, "bridge open")).not_to_contain_text("Written")
    phone.clock.set_system_time(time.time() + 6 * 3600)  # To the page, it took that long to come.
    phone.reload()
    expect(bubble(phone, "bridge open")).to_contain_text(re.compile("Written .*, arrived "))
