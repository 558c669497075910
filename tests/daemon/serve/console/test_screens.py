"""Every screen, with markup wherever somebody else could have put it."""

import json
from itertools import combinations
from urllib.parse import quote

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.daemon.serve.console.helpers import MARKUP, heading, paired, visit
from waypost.mesh import Identity
from waypost.tools.bench.console import pages

NAME = "<i>#/Ma%ya</i>"
APP = {
    "name": "odd",
    "title": MARKUP,
    "description": MARKUP,
    "inputs": {"keeper": {"type": "contact?", "label": MARKUP}},
    "records": {"notes": {"fields": {"note": "text"}}},
    "forms": {"add": {"label": MARKUP, "adds": "notes"}},
    "view": [{"timeline": "notes", "item": "$note"}],
}
# What takes a click but not the keyboard, what is wider than the screen, and what markup became.
FAULTS = """() => [...document.body.querySelectorAll("*")].filter((each) =>
    (each.onclick && each.tabIndex < 0) || each.matches("i, img:not(.qr)")
    || (each.matches(".chip") && !(each.textContent && each.querySelector("svg")))
    || (each.matches(".page > *") && each.getBoundingClientRect().right > innerWidth + 1)
).map((each) => each.outerHTML)"""


@pytest.fixture(scope="module")
def screens(valley):
    """The path of each, and a text that it must show."""
    ana, maya = valley.ana, valley.maya
    valley.call(ana, "group.change", name="Crew", add=["Maya"])
    valley.call(ana, "app.install", name="odd", source=json.dumps(APP), inputs={})
    valley.call(ana, "app.press", name="odd", button="add", values={"note": MARKUP})
    with valley.together(ana, maya):
        for sent in [
            valley.do(maya, "message.send", to="Ana", text=MARKUP + "x" * 200),
            valley.do(maya, "emergency.call", to="Ana", text=MARKUP),
            valley.call(
                maya, "app.share", name="odd", to="Ana", source=json.dumps(APP | {"name": "odder"})
            ),
        ]:
            valley.run(maya.reaches, sent["id"], "delivered")
    sent = valley.do(ana, "message.send", to="Maya", text=MARKUP)
    job = valley.call(ana, "agent.ask", text=f"tell Maya {MARKUP} \u202eton")["job"]
    valley.call(ana, "guest.add", name="<i>Ivo", radio=valley.call(ana, "guest.radios")[0]["radio"])
    valley.call(ana, "team.invite", name="Valley")
    posted = valley.do(ana, "chat.post", channel="waypost", text=MARKUP)
    valley.run(ana.reaches, posted["id"], "provider_accepted")
    key = valley.call(ana, "contact.rename", name="Maya", new_name=NAME)["key"]
    return {
        "mail": NAME,
        f"mail/{quote(NAME, safe='')}": MARKUP,
        "mail/Hilltop": "Nothing here yet",
        "write": NAME,
        "channels": MARKUP,
        f"step/{sent['id']}": MARKUP,
        "people": "<i>Ivo",
        f"person/{key}": NAME,
        "group/Crew": NAME,
        "card": "waypost:",
        "add": "Their card",
        f"add/{Identity(bytes(32)).card('<i>Ben</i>', None)}": "<i>Ben</i>",
        "agent": MARKUP,
        f"job/{job}": f"{MARKUP} \\u202eton",
        "apps": MARKUP,
        "app/odd": MARKUP,
        f"review/{valley.call(ana, 'app.offers')[0]['id']}": f"Offered by {NAME}",
        "review/weather": "Preview",
        "edit/odd": MARKUP,
        "mesh": NAME,
        "budgets": "on the air",
        "access": "This device",
        "record": NAME,
        "event/1": "What led to it",
        "help": MARKUP,
        "nowhere": "no such page",
    }


def violations(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    return page.evaluate(
        """async () => (await axe.run({ resultTypes: ["violations"] })).violations
            .map((each) => [each.impact, each.id, each.nodes[0].html])"""
    )


@pytest.mark.parametrize(("size", "scheme"), [("phone", "light"), ("desktop", "dark")])
def test_markup_stays_text_and_axe_finds_nothing(browser, valley, screens, size, scheme):
    found = {}
    with paired(browser, valley, size, color_scheme=scheme) as page:
        for path, text in screens.items():
            visit(page, path)
            expect(page.locator(".page")).to_contain_text(text)
            page.evaluate("document.querySelectorAll('details').forEach((d) => d.open = true)")
            found[path] = page.evaluate(FAULTS) + violations(page)
        page.context.clear_cookies()
        page.reload()
        expect(heading(page)).to_have_text("Waypost")
        found["unpaired"] = violations(page)
    assert {path: faults for path, faults in found.items() if faults} == {}


@pytest.mark.parametrize("hops", [0, 2])
def test_only_someone_in_direct_range_has_a_solid_line(browser, valley, hops):
    heard = {"guest": "Gina", "radio": "!00000001", "link": "radio", "hops": hops, "heard_s": 1}
    shown = {"neighbours": [heard], "waiting": [], "custody": []}
    with paired(browser, valley) as page:
        dashes = page.evaluate(
            """async (shown) => {
                const { mesh } = await import("./pages/mesh.js");
                const read = (name) => ({ "mesh.show": shown, "mesh.carriers": [] })[name];
                const { body } = await mesh({ name: "Ana", read });
                document.body.append(...body.filter((each) => each instanceof Node));
                return getComputedStyle(document.querySelector("svg.heard line")).strokeDasharray;
            }""",
            shown,
        )
    assert (dashes == "none") == (hops == 0)


def test_the_picture_names_no_stranger_and_no_label_covers_another(phone, screens):
    visit(phone, "mesh")
    labels = phone.locator("svg.heard text:not(.when)")
    assert labels.count() > 1 and not any("!" in each for each in labels.all_text_contents())
    assert phone.locator("svg.heard circle").count() > labels.count() + 5
    boxes = [each.bounding_box() for each in labels.all()]
    for one, other in combinations(boxes, 2):
        assert any(
            one[edge] + one[size] <= other[edge] or other[edge] + other[size] <= one[edge]
            for edge, size in (("x", "width"), ("y", "height"))
        )


def test_the_benchmark_asks_what_the_pages_ask(phone, valley):
    valley.call(valley.ana, "app.install", name="check-in", inputs={})
    step = valley.do(valley.ana, "message.send", to="Hilltop", text="hello")["id"]
    asked = set()
    phone.on("request", lambda sent: sent.post_data and asked.add(sent.post_data_json["method"]))
    visit(phone, "nowhere")
    for address, calls in pages(step).items():
        asked.clear()
        visit(phone, address)
        visit(phone, "nowhere")
        assert asked == {method for method, _ in calls}, address
