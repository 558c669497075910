"""What a page, an app or a token reads does not grow with the record."""

from functools import partial

import pytest

from tests.daemon.serve.clients.helpers import admit
from waypost.daemon.kernel.authority import OWNER
from waypost.daemon.mail.inbox import Letter
from waypost.daemon.mail.service import Mail
from waypost.tools.bench.console import pages

BOUNDS = {
    "serve.operations.search._SPAN": 100,
    "mail.operations.traffic._RECENT_EVENTS": 100,
    "mail.inbox.QUERY_ROWS": 5,
    "mail.outbox.QUERY_ROWS": 5,
    "mail.reading._SEARCHED": 5,
}


@pytest.fixture(autouse=True)
def _small_bounds(monkeypatch):
    for name, bound in BOUNDS.items():
        monkeypatch.setattr(f"waypost.daemon.{name}", bound)


def add_mail(node, count):
    def add(core):
        [maya] = [each.key for each in core[Mail].book.contacts if each.name == "Maya"]
        for _ in range(count):
            step = core.executor.submit(OWNER, "message.send", {"to": "Maya", "text": "out"})
            core.executor.stop(step, "withdrawn")
            core[Mail].post.advance()
            core[Mail].inbox.add(Letter("mail", "in", maya, core.record.length), step.last_event)

    node.do(add)


def instructions(node, read):
    """How many of them SQLite runs."""
    ticks, sql = [], node.core.record._sql
    sql.set_progress_handler(partial(ticks.append, None), 1)
    read()
    sql.set_progress_handler(None, 0)
    return len(ticks)


def test_no_reading_costs_more_as_mail_piles_up(ana):
    ana.call("app.install", name="check-in", inputs={})
    ana.call("group.change", name="Crew", add=["Maya", "Ben"])
    add_mail(ana, 40)
    tablet = admit(ana, "mail.inbox", "message.send", to=["Ben"])
    step = ana.call("mail.outbox", limit=1)[0]["id"]
    reads = {
        f"{method} {params}": partial(ana.call_as, OWNER.principal, method, **params)
        for calls in pages(step).values()
        for method, params in calls
        if method not in ("status", "hello")  # These need a running daemon.
    }
    for method in ("conversation.list", "mail.inbox", "mail.outbox"):
        reads[f"a tablet's {method}"] = partial(tablet, method)
    reads["mail.search"] = partial(ana.act, "mail.search", words="zebra")
    before = {name: instructions(ana, read) for name, read in reads.items()}
    add_mail(ana, 160)
    after = {name: instructions(ana, read) for name, read in reads.items()}
    assert {name for name in reads if after[name] > 1.2 * before[name]} == set()


def test_an_app_counts_stuck_mail_however_old_and_says_what_it_leaves_out(ana):
    ana.call("app.install", name="node-health", inputs={})
    view = partial(ana.call, "app.view", name="node-health", surface="terminal")
    stuck = ana.send("Ben", "is anyone there?")
    assert "left out" not in str(view())
    add_mail(ana, 10)
    rows = ana.core[Mail].outbox.query.rows()
    assert (rows[0]["id"], [row["state"] for row in rows]) == (
        stuck,
        ["pending"] + 5 * ["cancelled"],
    )
    assert "left out" in str(view())
    assert "Only the latest 5" in ana.act("mail.search", words="zebra")["result"]


def test_a_search_goes_on_in_stretches_and_misses_nothing(ana, monkeypatch):
    old = ana.send("Ben", "a zebra")
    add_mail(ana, 3)
    ana.act("message.cancel", id=old)
    whole = ana.call("record.search", words="zebra")
    assert (whole["partial"], whole["events"][-1]["kind"]) == (False, "step.proposed")
    monkeypatch.setattr("waypost.daemon.serve.operations.search._SPAN", 4)
    page, found = {"next": None, "partial": True}, []
    while page["partial"]:
        page = ana.call("record.search", words="zebra", before=page["next"])
        found += page["events"]
    assert (found, page["next"]) == (whole["events"], None)


def test_sealing_is_caused_by_the_step_that_sent(ana):
    ana.send("Ben", "hello")
    [sealed] = ana.call("record.search", kind="mesh.sealed")["events"]
    assert [cause["kind"] for cause in sealed["because"]] == ["step.started"]
