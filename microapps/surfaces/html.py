"""A view as HTML with no script and no style attribute, so that it suits a strict content policy.

It is built as a tree and never by joining strings, so people's text can only ever be text.
"""

import base64
import hashlib
from collections.abc import Mapping
from itertools import zip_longest
from xml.etree.ElementTree import Element, SubElement, tostring

from ..view import FieldNode, FormNode, Node, View
from ..wording import printable
from . import geometry

FORM_FIELD = "_form"
"""A form posts its name under this key, beside its fields."""

STYLESHEET = """
.app{--line:#8886;--accent:#1c6dd0;max-width:56rem;margin:auto;font:1rem/1.45 system-ui,sans-serif;
 overflow-wrap:break-word;color-scheme:light dark}
.app section{margin:1rem 0;overflow-x:auto}
.app h2{font-size:1.5rem;margin:.5rem 0}.app h3{font-size:1rem;margin:0 0 .3rem}
.app p{margin:.2rem 0}.app p,.app td,.app li{white-space:pre-line}
.app .group{border:1px solid var(--line);border-radius:.5rem;padding:.7rem 1rem}
.app .group>div{display:flex;flex-wrap:wrap;gap:.5rem 2.5rem}.app .group section{margin:0}
.app .metric>p:first-of-type:not(.notice){font-size:2rem;font-weight:600;line-height:1.1}
.app .notice{opacity:.75;font-style:italic}.app .stale>:not(.notice,h3){opacity:.55}
.app .alert{border-left:.4rem solid var(--accent);background:#1c6dd01a;padding:.5rem .8rem}
.app .warning{border-color:#c77700;background:#c7770022}
.app .danger{border-color:#c62828;background:#c6282822;font-weight:600}
.app table{border-collapse:collapse;width:100%}
.app th,.app td{text-align:left;vertical-align:top;padding:.35rem .8rem .35rem 0;
 border-bottom:1px solid var(--line)}
@media (max-width:44rem){.app .wide thead,.app .wide td:empty{display:none}
 .app .wide tr{display:block;padding:.4rem 0;border-bottom:1px solid var(--line)}
 .app .wide td{display:grid;grid-template-columns:6rem minmax(0,1fr);padding:0;border:0}
 .app .wide td::before{content:attr(data-column);font-weight:600}}
.app .chart td:last-child{width:55%}
.app ul,.app ol{margin:0;padding-left:1.5rem}.app li{margin:.2rem 0}
.app .checklist ul,.app .timeline ul{list-style:none;padding:0}
.app li b{display:inline-block;min-width:7rem;margin-right:.6rem}
.app progress{width:min(100%,24rem);height:1.2rem;accent-color:var(--accent)}
.app svg{display:block;box-sizing:border-box;width:100%;max-width:30rem;fill:currentColor;
 font-size:11px}
.app .image svg{width:8rem}.app .map svg{border:1px solid var(--line);margin-bottom:.4rem}
.app polyline{fill:none;stroke:var(--accent);stroke-width:2}.app circle{fill:var(--accent)}
.app .pin{fill:#fff;text-anchor:middle}
.app .forms{display:flex;flex-wrap:wrap;gap:.6rem;align-items:start}
.app details[open]{flex-basis:100%}.app details form{padding:.3rem 0}
.app label{display:block;margin:.5rem 0}
.app label>*{display:block;width:min(100%,28rem);box-sizing:border-box;font:inherit;padding:.4rem}
.app button,.app summary{font:inherit;cursor:pointer;padding:.55rem 1rem;border-radius:.4rem;
 border:1px solid var(--accent);width:fit-content}
.app button{background:var(--accent);color:#fff}
.app li button{background:none;color:inherit;border:0;padding:.3rem 0;text-align:left}
"""

_PHONE_COLUMNS = 4
"""With more, a narrow screen shows each row as a card."""
_PLACEHOLDERS = {"time": "14:30 or 2026-07-16 14:30", "duration": "30m or 2h"}


def fragment(view: View) -> str:
    """An `<article>` for a page that serves `STYLESHEET`."""
    article = Element("article", {"class": "app", "aria-label": printable(view.title)})
    _add(article, "h2", view.title)
    for node in view.children:
        _section(article, node)
    return tostring(article, encoding="unicode", method="html")


def page(view: View) -> str:
    """A document that stands alone. Its policy allows its one stylesheet and nothing else."""
    digest = base64.b64encode(hashlib.sha256(STYLESHEET.encode()).digest()).decode()
    head = Element("head")
    _add(head, "meta", charset="utf-8")
    policy = f"default-src 'none'; style-src 'sha256-{digest}'"
    _add(head, "meta", http_equiv="Content-Security-Policy", content=policy)
    _add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    _add(head, "meta", name="color-scheme", content="light dark")
    _add(head, "title", view.title)
    SubElement(head, "style").text = STYLESHEET
    top = tostring(head, encoding="unicode", method="html")
    return f"<!doctype html>\n<html>{top}<body><main>{fragment(view)}</main></body></html>"


def _add(parent: Element, tag: str, text: str = "", /, **attributes: str | float) -> Element:
    named = {
        key.rstrip("_").replace("_", "-"): printable(v) if isinstance(v, str) else f"{v:.4g}"
        for key, v in attributes.items()
    }
    element = SubElement(parent, tag, named)
    element.text = printable(text)
    return element


def _section(parent: Element, node: Node) -> None:
    classes = " ".join(filter(None, [node.type, node.state, node.level]))
    section = _add(parent, "section", class_=classes, aria_label=node.name)
    if node.level:
        section.set("role", "status" if node.level == "info" else "alert")
    if node.label:
        _add(section, "h3", node.label)
    _draw(section, node)
    if node.text:
        _add(section, "p", node.text, dir="auto")
    if node.items and not node.is_line_chart:
        _items(section, node)
    if node.notice:
        _add(section, "p", node.notice, class_="notice")
    if node.forms and node.type != "checklist":
        _forms(_add(section, "div", class_="forms"), node)
    if node.children:
        inside = _add(section, "div")
        for child in node.children:
            _section(inside, child)


def _items(section: Element, node: Node) -> None:
    if node.columns or node.type == "chart":
        _table(section, node)
        return
    items = _add(section, "ol" if node.type == "map" else "ul")
    for item in node.items:
        *lead, text = item.cells
        entry, mark = _add(items, "li"), {True: "☑ ", False: "☐ ", None: ""}[item.done]
        if node.forms:
            toggle = node.forms[0]
            form = _form(entry, toggle, {toggle.fields[0].name: text})
            _add(form, "button", mark + text, aria_pressed=str(item.done).lower())
            continue
        for cell in lead:
            _add(entry, "b", cell).tail = " "
        _add(entry, "span", mark + text, dir="auto")


def _forms(row: Element, node: Node) -> None:
    for each in node.forms:
        place = row
        if each.fields:
            place = _add(row, "details", **{"open": ""} if node.type == "form" else {})
            _add(place, "summary", each.label)
        form = _form(place, each, {})
        for field in each.fields:
            _field(form, field)
        _add(form, "button", each.label)


def _form(parent: Element, form: FormNode, given: Mapping[str, str]) -> Element:
    element = _add(parent, "form", method="post", aria_label=form.label)
    for name, value in {**given, FORM_FIELD: form.name}.items():
        SubElement(element, "input", type="hidden", name=name, value=value)
    return element


def _field(form: Element, field: FieldNode) -> None:
    """Numbers and times are text inputs too: the app reads them as it would from a radio."""
    label = _add(form, "label", field.label + ("" if field.required else " (optional)"))
    if options := field.options or (("yes", "no") if field.type == "yesno" else ()):
        control = _add(label, "select", name=field.name)
        _add(control, "option", field.default, value="")
        for option in options:
            _add(control, "option", option, value=option)
    elif field.type == "lines":
        control = _add(label, "textarea", name=field.name, rows=4, placeholder=field.default)
    else:
        hint = field.default or _PLACEHOLDERS.get(field.type, "")
        control = _add(label, "input", name=field.name, placeholder=hint)
    if field.required:
        control.set("required", "")


def _table(section: Element, node: Node) -> None:
    table = _add(section, "table")
    if len(node.columns) > _PHONE_COLUMNS:
        table.set("class", "wide")
    if node.columns:
        heading = _add(_add(table, "thead"), "tr")
        for column in node.columns:
            _add(heading, "th", column, scope="col")
    body = _add(table, "tbody")
    for item, share in zip(node.items, geometry.bars(node.items), strict=True):
        row = _add(body, "tr")
        for cell, column in zip_longest(item.cells, node.columns, fillvalue=""):
            _add(row, "td", cell, dir="auto", data_column=column)
        if node.type == "chart":
            _add(_add(row, "td"), "progress", value=share, aria_hidden="true")


def _draw(section: Element, node: Node) -> None:
    def canvas(box: str) -> Element:
        return _add(section, "svg", viewBox=box, role="img", aria_label=node.name)

    if node.fraction is not None:
        _add(section, "progress", value=node.fraction, aria_label=node.name)
    elif node.pixels:
        dots = [(x, y) for y, row in enumerate(node.pixels) for x, p in enumerate(row) if p == "#"]
        svg = canvas(f"0 0 {len(node.pixels[0])} {len(node.pixels)}")
        _add(svg, "path", d="".join(f"M{x} {y}h1v1h-1z" for x, y in dots))
    elif node.is_line_chart:
        svg, points = canvas("-5 -5 410 130"), geometry.line(node.items, 400, 100)
        _add(svg, "polyline", points=" ".join(f"{x:.1f},{y:.1f}" for x, y in points))
        _add(svg, "circle", cx=points[-1][0], cy=points[-1][1], r=3)
        _add(svg, "text", node.items[0].cells[0], y=120)
        _add(svg, "text", node.items[-1].cells[0], x=400, y=120, text_anchor="end")
    elif node.type == "map" and node.items:
        svg = canvas("-30 -20 400 220")
        _add(svg, "text", "↑N", x=-25, y=-6)
        (x, y), *pins = geometry.pins(node, 340, 180)
        _add(svg, "path", d=f"M{x - 6:.1f} {y:.1f}h12m-6 -6v12", stroke="currentColor")
        for n, (x, y) in enumerate(pins, 1):
            _add(svg, "circle", cx=x, cy=y, r=9)
            _add(svg, "text", str(n), x=x, y=y + 4, class_="pin")
