"""Real daemons in a thread of their own, and Chromium paired with the first."""

import shutil
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
import trio
from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect, sync_playwright

from waypost.daemon.serve.rpc import client
from waypost.tools.stage import introduce, open_stage, until

SIZES = {"phone": {"width": 360, "height": 740}, "desktop": {"width": 1280, "height": 800}}
MARKUP = "<img src=x onerror=alert(1)>"
PATIENCE_MS = 60_000
# It resolves to loopback, yet is no secure context: just as a hub's address is to a phone.
HOST = "hub.test"


class Valley:
    """Ana, who has a console, with her contacts Hilltop and Maya. Each hears only strangers."""

    def __init__(self, portal, stage):
        self._portal, self.stage = portal, stage
        self.ana, self.hilltop, self.maya = portal.call(self._start)
        self.call(self.ana, "model.use", path=__file__)

    async def _start(self):
        names = ("Ana", "Hilltop", "Maya")
        radios = [await self.stage.radios.start(name) for name in names]
        ana = self.stage.make("Ana", radios[0].url, http="127.0.0.1:0")
        config = ana.home.path / "config.toml"
        config.write_text(config.read_text().replace("[http]\n", f'[http]\nnames = ["{HOST}"]\n'))
        script = Path(__file__).with_name("scripted.py")
        ana.command = [sys.executable, "-P", str(script), "--home", str(ana.home.path)]
        team = [ana, *(self.stage.make(each.name, each.url) for each in radios[1:])]
        await self.stage.start(*team)
        await introduce(*team)
        return team

    def call(self, daemon, method, /, **params):
        return client.call(daemon.home, method, **params)

    def do(self, daemon, action, /, **args):
        return self.call(daemon, "step.run", action=action, args=args)

    def run(self, work, *args):
        async def patiently():
            with trio.fail_after(PATIENCE_MS / 1000):
                return await work(*args)

        return self._portal.call(patiently)

    def wait(self, check):
        return self.run(until, partial(trio.to_thread.run_sync, check))

    @contextmanager
    def together(self, one, other):
        self._portal.call(self.stage.meet, one, other)
        try:
            yield
        finally:
            self._portal.call(self.stage.part, one, other)


@contextmanager
def open_valley(folder):
    staging = open_stage(folder, strangers=True, preset="SHORT_TURBO", region="US")
    with start_blocking_portal("trio") as portal:
        with portal.wrap_async_context_manager(staging) as stage:
            yield Valley(portal, stage)
        for daemon in stage.daemons:
            assert "Traceback" not in daemon.log.read_text()


@contextmanager
def open_chromium():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    flags = [f"--host-resolver-rules=MAP {HOST} 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@contextmanager
def paired(browser, valley, size="phone", *, link=None, **options):
    """A page, which must end with no script error, and nothing that the content policy blocked."""
    faults = []

    def on_dialog(dialog):
        faults.extend([] if dialog.type == "confirm" else [dialog.message])
        dialog.accept()

    with browser.new_context(viewport=SIZES[size], **options) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("dialog", on_dialog)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.goto(valley.call(valley.ana, "console.link", **link or {})["url"])
        expect(heading(page)).to_have_text("Mail")
        yield page
    assert faults == []


def heading(page):
    return page.get_by_role("heading", level=1)


def visit(page, path):
    page.evaluate("path => { location.hash = '#/' + path }", path)
    page.wait_for_function("() => document.querySelector('.page')?.dataset.key === location.hash")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
