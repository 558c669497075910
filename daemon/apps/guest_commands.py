"""Where guests use apps from a stock radio: keywords, menus, and a form's questions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ...mesh import Recent
from ...microapps import App, Form, Person, Submit, keyword
from ...microapps.surfaces import radio
from ...providers.contract.errors import Refusal
from ..core import Core
from ..kernel.authority import Verdict
from ..kernel.words.ids import new_id
from ..kernel.words.names import fold_name
from ..people.guests.commands import Command, Question, Reply, Visit
from ..people.guests.radios import MAX_RADIOS
from ..people.service import People
from .actions import UseApp
from .installed import Installed, Store, local_time
from .runner import Result, Runner

_MENU_LASTS_S = 900.0
"""Later, a bare `1` is more likely the answer to something else."""
_MAX_MENU = 32
_STAND_DOWN = "sos cancel"


class _Talk(NamedTuple):
    app: str
    dialogue: radio.Dialogue
    at: float


class GuestCommands:
    def __init__(self, core: Core, installed: Installed, runner: Runner) -> None:
        self._clock, self._executor = core.clock, core.executor
        self._installed, self._runner = installed, runner
        self._incoming, self._hub = core[People].incoming, core[People].guests.commands
        self._reserved = {"apps", *self._hub.by_word()}
        self._talks: Recent[str, _Talk] = Recent(MAX_RADIOS)
        self._hub.provide(self._commands)

    def problems(self, store: Store) -> Iterator[str]:
        for word in _keywords(store):
            if fold_name(word) in self._reserved:
                yield f"the keyword {word!r} is one of the hub's own commands; change it"
            elif (first := next(s for s in self._order(word) if word in _keywords(s))) is not store:
                yield f"the keyword {word!r} goes to {first.app.name}; change it in one of the two"

    def _open(self) -> list[Store]:
        stores = (store for store in self._installed if store.app.authority.serves_guests)
        return sorted(stores, key=lambda store: store.app.name)

    def _order(self, text: str) -> list[Store]:
        """An app to which the text is a call for help is asked before the others."""
        return sorted(self._open(), key=lambda store: not _is_plea(store.app.code, text))

    def _commands(self) -> Iterator[Command]:
        """`help` must fit one page, so it names only `apps`."""
        if not (apps := [store.app.code for store in self._open()]):
            return
        yield Command("apps", self._list)
        alone, with_text = {"menu", *map(str, range(1, _MAX_MENU + 1))}, {"edit"}
        pleas, urgent = set[str](), set[str]()
        for app in apps:
            alone |= radio.names(app)
            for form in (form for form in app.forms.values() if form.guests):
                alone.update(form.keywords)
                # A longer text is matched to a command by its first word.
                if form.fields or form.calls_for_help:
                    with_text.update(form.keywords, (word.split()[0] for word in form.keywords))
                if form.calls_for_help:
                    pleas.update(form.keywords)
                if form.stands_down:
                    urgent.update(form.keywords)
        # Two spellings may fold to one command word, and then the first is kept.
        for word in sorted(alone | with_text, key=lambda word: (word not in pleas, word)):
            yield Command(
                word,
                partial(self._hear, word),
                "TEXT" * (word in with_text),
                listed=lambda visit: False,
                is_urgent=word in pleas | urgent,
                is_plea=word in pleas,
                plea_chosen=partial(self._plea_chosen, word),
            )

    def _list(self, visit: Visit) -> Reply:
        lines = [
            f"{store.app.name}: {', '.join(_keywords(store)) or store.app.code.title}"
            for store in self._open()
        ]
        return "\n".join(["Send an app's name for its menu, or a keyword.", *lines])

    def _recent_talk(self, visit: Visit) -> _Talk | None:
        talk = self._talks.get(visit.actor.principal)
        return talk if talk and self._clock.now() <= talk.at + _MENU_LASTS_S else None

    def _plea_chosen(self, word: str, visit: Visit) -> str:
        talk = self._recent_talk(visit) if word.isdigit() else None
        if not (talk and (store := self._installed.stores.get(talk.app))):
            return ""
        turn = self._converse(store, replace(talk.dialogue, to_ask=()), replace(visit, text=word))
        form = store.app.code.forms.get(turn.dialogue.form) if turn and turn.submit else None
        return form.label if form and form.calls_for_help else ""

    def _hear(self, word: str, visit: Visit) -> Reply:
        """The app whose menu is open gets a number; a keyword goes to the first that has it."""
        visit = replace(visit, text=f"{word} {visit.text}".strip())
        talk = self._recent_talk(visit)
        for store in self._order(visit.text):
            if talk and talk.app == store.app.name:
                dialogue = replace(talk.dialogue, to_ask=())  # Its open form was cancelled.
            elif word != "menu":
                dialogue = radio.Dialogue()
            else:
                continue
            if turn := self._converse(store, dialogue, visit):
                return self._reply(store, turn, visit)
        if word == "menu":
            return self._list(visit)
        self._incoming.file(replace(visit, text=visit.whole))
        return None

    def _answer(self, name: str, dialogue: radio.Dialogue, visit: Visit) -> Reply:
        store = self._installed.stores.get(name)
        if store and (turn := self._converse(store, dialogue, visit)):
            return self._reply(store, turn, visit)
        return "That form is gone; nothing was sent."

    def _converse(self, store: Store, dialogue: radio.Dialogue, visit: Visit) -> radio.Turn | None:
        look = partial(self._runner.view, store, guest=True)
        return radio.converse(store.app.code, look, dialogue, visit.text, local_time(self._clock))

    def _reply(self, store: Store, turn: radio.Turn, visit: Visit) -> Reply:
        name, principal = store.app.name, visit.actor.principal
        form = store.app.code.forms.get(turn.dialogue.form)
        if form and turn.submit and (form.calls_for_help or form.stands_down):
            at_menu = radio.Dialogue(turn.dialogue.menu)
            self._talks.put(principal, _Talk(name, at_menu, self._clock.now()))
            return self._signal(store, form, turn.submit, visit)
        if form:
            self._admit(store, visit, is_submitting=turn.submit is not None)
        if turn.submit:
            turn = self._submit(store, turn.dialogue, turn.submit, visit)
        self._talks.put(principal, _Talk(name, turn.dialogue, self._clock.now()))
        if turn.dialogue.to_ask:
            return Question(turn.say, partial(self._answer, name, turn.dialogue))
        return turn.say

    def _signal(self, store: Store, form: Form, submit: Submit, visit: Visit) -> Reply:
        """The hub acts on the call and answers. Nothing that the app then does can change that."""
        if form.calls_for_help:
            reply = self._incoming.pleas.hear(visit)
        else:
            reply = self._hub.by_word()[_STAND_DOWN].handle(replace(visit, text=""))
        with suppress(Refusal):
            self._admit(store, visit, is_submitting=True)
            person = Person(visit.name, guest=True)
            self._runner.run_unattended(store, submit, person, visit.actor.principal)
        return reply

    def _admit(self, store: Store, visit: Visit, is_submitting: bool) -> None:
        """A stranger needs a grant for a form with effects, or their `ok` could raise alerts."""
        if visit.is_enrolled or not store.app.authority.guests_have_effect:
            return
        proposal = self._executor.catalogue.consider(
            visit.actor, UseApp.name, {"app": store.app.name}
        )
        if proposal.decision.verdict is not Verdict.RUN:
            mend = f"Ask {self._runner.owner.name} to enrol your radio, {visit.radio.id}."
            raise Refusal("not_enrolled", f"Not recorded: you are not enrolled. {mend}")
        if is_submitting:
            self._executor.enter(new_id(), proposal)

    def _submit(
        self, store: Store, dialogue: radio.Dialogue, submit: Submit, visit: Visit
    ) -> radio.Turn:
        person = Person(visit.name, guest=True)
        try:
            result = self._runner.run(store, submit, person, visit.actor.principal)
        except Refusal as refusal:
            return radio.refused(store.app.code, dialogue, str(refusal))
        self._runner.report(store, result)
        return radio.answer(dialogue, _outcome(result))


def _outcome(result: Result) -> Sequence[str]:
    """An app's own replies assume success, so they are replaced if nothing was done."""
    if result.refusals and not (result.changed or result.steps):
        return ["Not done: the hub could not pass it on, and has not kept it."]
    if result.refusals:
        return [*result.replies, "The hub has it, but could not pass it on."]
    if result.unshared or any(step.held for step in result.steps):
        return [*result.replies, "The hub has it, but has not passed it on yet."]
    return result.replies or ["Recorded." if result.changed else "The hub is passing it on."]


def _is_plea(app: App, text: str) -> bool:
    submit = keyword(app, text)
    return submit is not None and app.forms[submit.form].calls_for_help


def _keywords(store: Store) -> list[str]:
    return [word for form in store.app.code.forms.values() if form.guests for word in form.keywords]
