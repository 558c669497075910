import base64
import io
import json
from html.parser import HTMLParser

import pytest
from PIL import Image

from tests.microapps.helpers import LIBRARY, bundled, sandbox
from waypost.microapps import SURFACES, Import, Person, Submit, render
from waypost.microapps.manifest.components import AnyComponent
from waypost.microapps.surfaces import eink, html, radio, text
from waypost.providers.contract.errors import Refusal

NASTY = '"><script>alert(1)</script> [red] $now \x1b[2J\u202e\n! forged 日本語'


def everything(note=NASTY, rows=2):
    box = sandbox("""
        records:
          t: {fields: {note: lines, latitude: number, longitude: number}}
        forms:
          add: {adds: t}
        view:
          - {text: $t.note}
          - {alert: $t.note, level: danger}
          - group: [{metric: t.note, label: Last}, {progress: 1, of: 4}]
          - {list: t, item: $note}
          - {table: t, columns: {A: $note, B: $latitude}}
          - {checklist: t, item: $note, done: latitude > 0, toggle: add}
          - {timeline: t, item: $note}
          - {chart: t, x: note, y: latitude}
          - {chart: t, x: longitude, y: latitude}
          - {map: t, item: $note}
          - {image: "#.# .#.", label: Flag}
          - {form: add}
          - {buttons: add}
    """)
    places = [{"note": note, "latitude": float(n % 7), "longitude": n / 100} for n in range(rows)]
    box.run(Import("t", places))
    return box.view()


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", LIBRARY)
def test_every_bundled_app_shows_on_every_surface_with_data_and_without(name):
    for view in (bundled(name).view(), bundled(name).fill().view()):
        shown = {surface: render(view, surface) for surface in SURFACES}
        picture = Image.open(io.BytesIO(base64.b64decode(shown.pop("eink"))))
        assert (picture.mode, picture.size) == ("1", eink.SIZE)
        assert all(view.title in each for each in shown.values())
        assert max(len(shown[s].encode()) for s in ("radio", "notification")) <= 200
        assert text.as_json(text.from_json(shown["json"])) == shown["json"]


def test_every_component_has_a_label_a_fallback_and_a_picture():
    view = everything("plain")
    assert {node.type for node in view.nodes()} == {c.keyword() for c in AnyComponent.__args__}
    sections = [attrs for tag, attrs in Tags(html.fragment(view)).found if tag == "section"]
    assert [attrs["aria-label"] for attrs in sections] == [node.name for node in view.nodes()]
    blank = eink.png(type(view)("a", "A", []))
    for node in view.nodes():
        if node.type not in ("form", "buttons", "group"):
            assert node.fallback()
            assert eink.png(type(view)("a", "A", [node])) != blank


def test_peoples_text_stays_text():
    view = everything()
    page = Tags(html.fragment(view))
    assert [tag for tag, _ in page.found] == [
        tag for tag, _ in Tags(html.fragment(everything("plain"))).found
    ]
    assert not any(name == "style" or name[:2] == "on" for _, a in page.found for name in a)
    assert "<script>alert(1)</script> [red] $now" in page.text
    for shown in (render(view, "terminal"), *radio.pages(view), render(view, "notification")):
        assert not {"\x1b", "\u202e"} & set(shown)
        assert "\n! forged" not in shown
    assert json.loads(render(view, "json"))["children"][0]["text"] == NASTY


def test_a_huge_view_fits_the_small_surfaces():
    view = everything("語" * 2000, rows=1000)
    pages = radio.pages(view)
    assert len(pages) < 40 and "too long for radio" in pages[-1]
    assert max(len(page.encode()) for page in [*pages, render(view, "notification")]) <= 200
    assert eink.png(view, (250, 122))[1:4] == b"PNG"
    assert max(len(node.items) for node in view.nodes()) <= 122


@pytest.mark.parametrize("words", ["water " * 150, "水" * 400, "x" * 200, "🙂 " * 90])
def test_pages_lose_nothing(words):
    pages = radio.paginate(words)
    assert max(len(page.encode()) for page in pages) <= 200
    assert "".join("".join(p.split("\n(")[0] for p in pages).split()) == "".join(words.split())


def test_a_notification_is_the_alerts_and_is_urgent_with_them():
    assert text.notification(bundled("threshold-alarm").fill().view()).args == {
        "text": "Threshold alarm: Alarm: tank is 17 %",
        "urgent": "yes",
    }


class Guest:
    def __init__(self, box):
        self.box, self.dialogue = box, radio.begin(box.view(guest=True)).dialogue

    def says(self, *texts):
        box = self.box
        for each in texts:
            turn = radio.converse(
                box.app, lambda: box.view(guest=True), self.dialogue, each, box.data.clock
            )
            if turn is None:
                return None
            if turn.submit:
                try:
                    replies = box.run(turn.submit, Person("Ana", guest=True)).replies
                    turn = radio.answer(turn.dialogue, replies)
                except Refusal as refusal:
                    turn = radio.refused(box.app, turn.dialogue, str(refusal))
            self.dialogue = turn.dialogue
            assert 0 < len(turn.say.encode()) <= 200
        return turn.say


def test_one_word_is_a_whole_check_in_and_other_words_are_left_alone():
    guest = Guest(bundled("check-in"))
    assert guest.says("Ok") == "Recorded."
    assert guest.box.data.records["people"][0]["status"] == "OK"
    assert [guest.says(each) for each in ("hello", "9", "more", "edit 1")] == [None] * 4


def test_a_guest_fills_in_a_long_form_and_mends_a_slip():
    guest = Guest(bundled("ics-213").fill())
    assert "Reply 1 New message" in guest.says("menu") and "Cots" not in guest.says("menu")
    assert "is needed" in guest.says("1", "-")
    assert "no clear time" in guest.says("007", "-", "EOC", "menu", "0", "soon")
    assert "007 is taken" in guest.says("11:45", "Two\nlines", "NO")
    assert guest.says("EDIT 1", "009") == "Recorded."
    row = guest.box.data.records["messages"][-1]
    typed = [
        row[key] for key in ("number", "incident", "from", "subject", "message", "approved_by")
    ]
    assert typed == ["009", "", "menu", "0", "Two\nlines", "NO"]
    assert "Cancelled" in guest.says("ics213 010", "cancel")
    assert len(guest.box.data.records["messages"]) == 3


def test_a_choice_is_made_by_name_or_number_and_a_wrong_one_is_asked_again():
    guest = Guest(bundled("poll").fill())
    assert "1 A, 2 B" in guest.says("vote z")
    assert guest.says("2") == "Your vote for B is counted."


@pytest.mark.parametrize("label", ["Where", "Where " * 60])
def test_each_question_says_on_its_first_page_how_to_get_out(label):
    fields = f"{{a: number, b: {{type: number, label: {label}}}}}"
    box = sandbox(
        f"forms: {{f: {{keywords: go, guests: yes, fields: {fields}, do: {{reply: $a $b}}}}}}"
    )
    dialogue = radio.Dialogue()
    for typed in ("go", "soon", "-", "1", "far"):
        turn = radio.converse(box.app, box.view, dialogue, typed, box.data.clock)
        dialogue = turn.dialogue
        assert "CANCEL stops" in radio.paginate(turn.say)[0]


def test_a_rough_fix_is_shared_and_measured_from_as_rough():
    box = bundled("positions")
    box.read("fix", {"latitude": "46.55", "longitude": "7.98", "within_m": "2918.2"})
    box.run(Submit("send"))
    assert text.plain(box.view()).count("within about 2918 m") == 2
