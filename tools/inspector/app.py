"""The inspector's screen and keys."""

import asyncio
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Footer, OptionList, Static
from textual.widgets.option_list import Option

from ...daemon.kernel.home import Home
from ...daemon.serve.rpc import client
from ...providers.contract.errors import Refusal
from ..cli.output import plain
from .panels import PANELS, Panel, Row, Snapshot, headline

# Presence and frames are not events, so there is no stream of them to follow.
_REFRESH_S = 1.0
_TONES = {"": "", "good": "$text-success", "wait": "$text-warning", "bad": "$text-error"}


def _text(words: str, tone: str = "") -> Content:
    """Never parsed as markup, and with no control characters, whoever wrote it."""
    return Content.styled(plain(words), _TONES[tone])


class Pane(OptionList):
    ALLOW_MAXIMIZE = True

    def __init__(self, panel: Panel) -> None:
        super().__init__(id=panel.id)
        self.panel = panel
        self.rows: list[Row] = []
        self.border_title = panel.title

    def show(self, snapshot: Snapshot) -> None:
        """The cursor stays on its row, unless it is at the top, where new rows come in."""
        note = self.panel.note(snapshot)
        self.border_title = self.panel.title + (f" · {note}" if note else "")
        rows = list(self.panel.rows(snapshot))
        if self.option_count and rows == self.rows:
            return
        chosen = self.rows[self.highlighted].key if self.highlighted else None
        self.rows, scrolled = rows, self.scroll_y
        empty = Option(_text(self.panel.empty), disabled=True)
        self.set_options([Option(_text(row.line, row.tone)) for row in rows] or [empty])
        if rows:
            self.scroll_y = scrolled
            self.highlighted = next((i for i, row in enumerate(rows) if row.key == chosen), 0)


class Details(ModalScreen[str]):
    """One row in full."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,enter", "dismiss", "Back")]

    def __init__(self, row: Row) -> None:
        super().__init__()
        self._row = row

    def compose(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(Content("\n").join(map(_text, self._row.details.split("\n"))))
        yield Footer()


class Decision(Details):
    """A step is decided only here, where all of it is shown and no refresh can swap it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss('step.approve')", "Approve"),
        Binding("d", "dismiss('step.deny')", "Deny"),
    ]


class Inspector(App[None]):
    TITLE = "waypost inspect"
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    #headline { height: 1; padding: 0 1; background: $panel; text-style: bold; }
    #headline, Pane { text-wrap: nowrap; text-overflow: ellipsis; }
    Grid { grid-size: 2; grid-rows: 6 4fr 4fr 3fr 5fr; grid-gutter: 0 1; }
    Pane, Pane:focus {
        height: 100%; max-height: 100%; padding: 0 0 0 1; border: none;
        background: $background; background-tint: transparent; scrollbar-size-vertical: 1;
        border-top: solid $primary; border-title-color: $text; border-title-style: bold;
    }
    Pane:focus { border-top: double $accent; }
    Pane > .option-list--option-highlighted { background: transparent; text-style: none; }
    Pane:focus > .option-list--option-highlighted { background: $panel; text-style: underline; }
    Pane > .option-list--option-disabled { color: $text-muted; }
    #queue, #approvals, #frames { column-span: 2; }
    Details { align: center middle; }
    Details VerticalScroll {
        width: 90%; height: auto; max-height: 80%; padding: 0 1; border: round $accent;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "focus_next", "Next panel", key_display="tab"),
        Binding("o", "open", "Open row", key_display="enter"),
        Binding("a", "approvals", "Approvals"),
        Binding("z", "zoom", "Zoom"),
        Binding("q", "quit", "Quit"),
    ]

    def __init__(self, home: Home) -> None:
        super().__init__()
        self._home = home
        self._headline = Static(id="headline")
        self.panes = {panel.id: Pane(panel) for panel in PANELS}

    def compose(self) -> ComposeResult:
        yield self._headline
        yield Grid(*self.panes.values())
        yield Footer()

    def on_mount(self) -> None:
        self.run_worker(self._keep_current())

    async def update(self) -> None:
        try:
            snapshot = await asyncio.to_thread(self._look)
        except Refusal as refusal:
            self._headline.update(_text(f"NOT LIVE: {refusal}", "bad"))
            return
        tone = "bad" if snapshot.status["open_calls"] else ""
        self._headline.update(_text(headline(snapshot), tone))
        for pane in self.panes.values():
            pane.show(snapshot)

    @on(OptionList.OptionSelected)
    def action_open(self) -> None:
        pane = self.focused
        if not (isinstance(pane, Pane) and pane.rows):
            return
        row = pane.rows[pane.highlighted or 0]
        screen = Decision if pane.panel.id == "approvals" else Details
        self.push_screen(screen(row), partial(self._decide, row.key))

    def action_approvals(self) -> None:
        self.screen.minimize()
        self.set_focus(self.panes["approvals"])
        self.action_open()

    def action_zoom(self) -> None:
        if self.screen.maximized:
            self.screen.minimize()
        elif self.focused:
            self.screen.maximize(self.focused)

    async def _decide(self, step_id: str, method: str | None) -> None:
        if method is None:
            return
        try:
            step = await asyncio.to_thread(client.call, self._home, method, id=step_id)
            self.notify(plain(f"{step['state']}: {step['reason']}"), markup=False)
        except Refusal as refusal:
            self.notify(plain(refusal), severity="error", markup=False)

    async def _keep_current(self) -> None:
        while True:
            await self.update()
            await asyncio.sleep(_REFRESH_S)

    def _look(self) -> Snapshot:
        with client.connect(self._home) as connection:
            return Snapshot.take(connection.call)
