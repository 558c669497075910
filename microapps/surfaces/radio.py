"""An app in texts of at most 200 bytes, for someone who has only the stock radio app.

A host keeps one `Dialogue` for each guest, and gives each of their texts to `converse`. It sends
the turn's `say`, or runs its `submit` and sends the turn from `answer`, or else from `refused`.
A `say` may be of any length: the host sends one page, and the next for each `more`.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..app import App
from ..engine.steps import caption
from ..language.values import Clock
from ..manifest.parts import Field
from ..runtime import Submit, keyword
from ..view import View
from ..wording import Fault, loose, one_line
from .text import PAGE_BYTES, head, lines

MAX_BYTES = 3500
"""About twenty pages."""
_FOOTER = "\n(send more)"
_CUT = "\n(The rest is too long for radio.)"
_SKIP = "-"
_SKIPS = re.compile("[-\u2010-\u2015\u2212]")
_WAY_OUT = "CANCEL stops"


@dataclass(frozen=True, slots=True)
class Dialogue:
    menu: tuple[str, ...] = ()
    """The forms as they were numbered, whatever the view has come to show since."""
    form: str = ""
    to_ask: tuple[str, ...] = ()
    values: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Turn:
    dialogue: Dialogue
    say: str = ""
    submit: Submit | None = None


def paginate(text: str) -> list[str]:
    """The pages in which a guest gets this text."""
    pages: list[str] = []
    while len(text[: PAGE_BYTES + 1].encode()) > PAGE_BYTES:
        pages.append(head(text, PAGE_BYTES - len(_FOOTER)))
        text = text[len(pages[-1]) :].lstrip()
    return [page + _FOOTER for page in pages] + [text]


def pages(view: View) -> list[str]:
    return paginate(begin(view).say)


def begin(view: View) -> Turn:
    """Alerts and the menu come first, since many will read no further."""
    menu = ", ".join(f"{n} {one_line(form.label)}" for n, form in enumerate(view.forms(), 1))
    alerts = lines(node for node in view.nodes() if node.level)
    rest = lines(node for node in view.nodes() if not node.level)
    text = "\n".join(filter(None, [one_line(view.title), *alerts, menu and f"Reply {menu}", *rest]))
    if (shortened := head(text, MAX_BYTES)) != text:
        text = shortened + _CUT
    return Turn(Dialogue(tuple(form.name for form in view.forms())), text)


def names(app: App) -> set[str]:
    """The texts that open its menu."""
    return {app.manifest.name, app.manifest.name.replace("-", " ")}


def converse(
    app: App, look: Callable[[], View], dialogue: Dialogue, text: str, clock: Clock
) -> Turn | None:
    """None if the text is not for this app. `look` gives the view as guests may see it."""
    word = loose(text)
    if dialogue.form and not (dialogue.form in app.forms and app.forms[dialogue.form].guests):
        dialogue = Dialogue()  # An upgrade took it away.
    if dialogue.to_ask:
        if word == "cancel":
            return Turn(Dialogue(menu=dialogue.menu), "Cancelled; nothing was sent.")
        return _take(app, dialogue, text, clock)
    if dialogue.form:
        edits = {f"edit {n}": name for n, name in enumerate(app.forms[dialogue.form].fields, 1)}
        if word in edits:
            return _ask(app, replace(dialogue, to_ask=(edits[word],)))
    if word == "menu" or (
        word == loose(app.manifest.name) and word not in map(loose, app.keywords)
    ):
        return begin(look())
    numbered = {str(n): name for n, name in enumerate(dialogue.menu, 1) if name in app.forms}
    if word in numbered:
        form = app.forms[numbered[word]]
        to_ask = () if form.calls_for_help else tuple(form.fields)
        return _ask(app, Dialogue(dialogue.menu, form.name, to_ask))
    if submit := keyword(app, text):
        return _from_keyword(app, dialogue, submit, clock)
    return None


def answer(dialogue: Dialogue, replies: Sequence[str]) -> Turn:
    """What to say once a submission has been run."""
    text = "\n".join(filter(None, map(one_line, replies))) or "Recorded."
    return Turn(Dialogue(menu=dialogue.menu), text)


def refused(app: App, dialogue: Dialogue, reason: str) -> Turn:
    """The answers are kept, so that one slip does not cost a long form."""
    fields = app.forms[dialogue.form].fields
    if len(fields) < 2:
        return answer(dialogue, [reason])
    names = ", ".join(f"{n} {f.label or caption(k)}" for n, (k, f) in enumerate(fields.items(), 1))
    return Turn(dialogue, f"{one_line(reason)}\nReply EDIT and a number: {one_line(names)}")


def _from_keyword(app: App, dialogue: Dialogue, submit: Submit, clock: Clock) -> Turn:
    """Asks only for what is lacking or wrong, but for everything if a form's keyword came alone."""
    form = app.forms[submit.form]
    fields = {} if form.calls_for_help else form.fields
    problems = {name: _problem(f, submit.values.get(name, ""), clock) for name, f in fields.items()}
    to_ask = [name for name in fields if problems[name]]
    to_ask = list(fields) if to_ask and not submit.values else to_ask
    started = Dialogue(dialogue.menu, submit.form, tuple(to_ask), submit.values)
    return _ask(app, started, problems[to_ask[0]] if to_ask and to_ask[0] in submit.values else "")


def _take(app: App, dialogue: Dialogue, text: str, clock: Clock) -> Turn:
    name, typed = dialogue.to_ask[0], "" if _SKIPS.fullmatch(loose(text)) else text.strip()
    if (wanted := app.forms[dialogue.form].fields.get(name)) is None:
        return Turn(Dialogue(), "The form has changed; please begin again.")
    if _problem(wanted, typed, clock):
        typed = _numbered(wanted).get(loose(typed), typed)
    if problem := _problem(wanted, typed, clock):
        return _ask(app, dialogue, problem)
    values = {**dialogue.values, name: typed}
    return _ask(app, replace(dialogue, to_ask=dialogue.to_ask[1:], values=values))


def _numbered(wanted: Field) -> dict[str, str]:
    """The options by number, unless one is itself a number and so could be mistaken."""
    if any(option.isdigit() for option in wanted.options):
        return {}
    return {str(n): option for n, option in enumerate(wanted.options, 1)}


def _problem(wanted: Field, typed: str, clock: Clock) -> str:
    try:
        lacking = wanted.read(typed, clock) in (None, "") and wanted.required
    except Fault as fault:
        return f"{fault}."
    return "This one is needed." if lacking else ""


def _ask(app: App, dialogue: Dialogue, problem: str = "") -> Turn:
    form = app.forms[dialogue.form]
    if not dialogue.to_ask:
        return Turn(dialogue, submit=Submit(form.name, dialogue.values))
    name = dialogue.to_ask[0]
    wanted = form.fields.get(name, Field())
    options = [f"{n} {option}" for n, option in _numbered(wanted).items()] or wanted.options
    hints = [", ".join(options), "yes or no" * (wanted.type == "yesno")]
    hints += [] if wanted.required else [f"{_SKIP} for {wanted.default or 'none'}"]
    question = f"{(wanted.label or caption(name)).rstrip('?')}?"

    def prompt(lead: str, *hints: str) -> str:
        asked = f"{question} ({'; '.join(filter(None, hints))})"
        return "\n".join(map(one_line, filter(None, [lead, problem, asked])))

    if len((say := prompt("", *hints, _WAY_OUT)).encode()) > PAGE_BYTES:
        say = prompt(f"{_WAY_OUT}.", *hints).removesuffix(" ()")  # It must be on the first page.
    return Turn(dialogue, say)
