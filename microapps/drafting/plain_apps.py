"""The building blocks of apps that read no sensor."""

import re

from ..language.syntax import KEYWORDS
from ..wording import fold
from .request import Draft, Request, as_written, question, schedule_in, tell
from .tools import WHICH, WHO, block, text, word

_TAKEN = {*KEYWORDS, "it", "now", "id", "at", "by", "was"}
_COUNTED = re.compile(r"count|number|amount|quantity|weight|litres|liters|depth|price|how_m")


def name_for(words: str, otherwise: str) -> str:
    name = re.sub("[^a-z0-9]+", "_", fold(words)).lstrip("_0123456789")[:28].rstrip("_")
    return otherwise if not name or name in _TAKEN else name


def new_app(title: str, **parts: object) -> Draft:
    name = name_for(title, "drafted").replace("_", "-")
    return Draft({"name": name, "title": title[0].upper() + title[1:], **parts})


@block(
    "repeat",
    "Send the same words on a schedule",
    {"to": WHO, "when": text("when"), "text": text("what to say")},
    ("Every evening at 7, tell Ivo to lock the shed", "Ivo", "evening at 7", "lock the shed"),
    ("remind me to stretch my legs every 2 hours", "me", "2 hours", "stretch my legs"),
    ("Send Bea good night each day at 22:00", "Bea", "day at 22:00", "good night"),
    ("text Amir daily at 6 am that the van is due", "Amir", "at 6 am", "the van is due"),
    ("each hour, ask Rosa to walk the dog", "Rosa", "hour", "walk the dog"),
    optional=["when"],
)
def repeat(request: Request, to: str, text: str, **_: str) -> Draft:
    """`when` only keeps its words out of the text. A schedule may be said in two places."""
    if re.search(r"(?i)\b(when|if)\b", request.text) and not request.is_repeated:
        raise question(f"a schedule, or {WHICH['description']}")
    text = request.quotation or text
    rule = schedule_in(request.besides(text, to)) | {"do": tell(to, as_written(text))}
    return new_app(text[:60], rules=rule, view={"text": as_written(text)})


def keyword_app(keyword: str, reply: str, **parts: object) -> Draft:
    form = {"keywords": fold(keyword), "guests": True, "do": {"reply": reply}}
    return new_app(f"answer {keyword}", forms={"ask": form}, **parts)


KEYWORD = word("the word that people will send")


@block(
    "answer",
    "Answer a keyword with the same words",
    {"keyword": KEYWORD, "text": text("the answer")},
    ("When someone sends ferry, reply the boat leaves at 9", "ferry", "the boat leaves at 9"),
    ("answer Ring the bell twice to guests who write HELLO", "HELLO", "Ring the bell twice"),
    ('auto-reply to the word "rules" with "No fires"', "rules", "No fires"),
)
def answer(_: Request, keyword: str, text: str) -> Draft:
    return keyword_app(keyword, as_written(text))


@block(
    "forward",
    "Forward the mail that arrives",
    {"to": WHO, "start": word("its first word")},
    ("Forward every message I get to Jonas", "Jonas", None),
    ("when mail starts with urgent, copy it to Rosa", "Rosa", "urgent"),
    ("send Ivo the mail beginning with order", "Ivo", "order"),
    ("relay whatever arrives in my inbox to Wen", "Wen", None),
    optional=["start"],
)
def forward(request: Request, to: str, start: str = "*") -> Draft:
    if not re.search(r"forward|relay|mail|messages|inbox|incoming", request.besides()):
        raise question(
            "'forward my mail' if you mean that, or else put the words to send in quotes"
        )
    return new_app("forward mail", rules={"message": start, "do": tell(to, "$by: $text")})


@block(
    "form",
    "Keep records that people type in",
    {"title": text("what it is called"), "fields": text("its fields")},
    ("Create a fuel log with driver, litres and notes", "fuel log", "driver, litres and notes"),
    ("a form for repairs that asks for tool and fault", "repairs", "tool and fault"),
    ("I need an app to record harvests: crop, weight, field", "harvests", "crop, weight, field"),
)
def form(_: Request, title: str, fields: str) -> Draft:
    labels = filter(None, re.split(r"\s*(?:[,;]|\band\b)\s*", fields))
    named = {name_for(label, f"field_{n}"): label for n, label in enumerate(labels, 1)}
    kinds = {name: "number" if _COUNTED.search(name) else "text" for name in named}
    columns = {"When": "${ago(at)}"} | {label: f"${name}" for name, label in named.items()}
    return new_app(
        title,
        records={"entries": {"fields": kinds}},
        forms={"add": {"adds": "entries"}},
        view={"table": "reverse(entries)", "columns": columns},
    )


@block(
    "button",
    "A button that sends the same words",
    {"to": WHO, "text": text("what to say")},
    ("Make a button to send Ines dinner is ready", "Ines", "dinner is ready"),
    ("when I press a button, tell Ivo that I need a lift", "Ivo", "I need a lift"),
    ("a one-tap 'On my way' message for Bea", "Bea", "On my way"),
)
def button(request: Request, to: str, text: str) -> Draft:
    if not re.search(r"button|press|tap|click|touch", request.besides(text)):
        raise question("when to send it: at a button's press, at a time, or by which sensor")
    text = request.quotation or text
    return new_app(text[:60], forms={"send": {"label": text, "do": tell(to, as_written(text))}})


PLAIN_APPS = (repeat, answer, forward, form, button)
