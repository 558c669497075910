"""Long operations, with other work, failed turns and kills between their slices."""

import sqlite3
import threading
from contextlib import closing
from itertools import count

import pytest
import trio

from tests.daemon.agent.helpers import put
from tests.daemon.apps.helpers import alerts, column, install, press, rows
from tests.daemon.upkeep.test_retention import on_disk, tables
from waypost import microapps
from waypost.daemon.agent.service import Agent
from waypost.daemon.apps import shelf
from waypost.daemon.apps.service import Apps
from waypost.daemon.kernel.record import repair
from waypost.daemon.kernel.slices import finish
from waypost.daemon.mail.inbox import Letter
from waypost.daemon.mail.service import Mail
from waypost.daemon.serve import api
from waypost.daemon.serve.api import calling, slicing
from waypost.daemon.shell.turns import Turns
from waypost.daemon.upkeep import erasures
from waypost.daemon.upkeep.service import Upkeep
from waypost.providers.contract.errors import Refusal

STOCK = """
name: stock
inputs: {team: contact?}
records:
  items: {key: item, share: team, fields: {item: text, quantity: number, place: "text?"}}
forms:
  add: {adds: items}
  move:
    fields: {what: text, to: text}
    do: {update: items, where: item == what, with: {place: $to}}
"""
UPGRADED = "version: 2" + STOCK.replace("quantity: number", 'quantity: number, note: "text?"')
ROWS = 150


def sheet(quantity, prefix="item"):
    return "item,quantity\n" + "".join(f"{prefix}{n},{quantity}\n" for n in range(ROWS))


def turn_by_turn(node, make):
    """Gives the work a turn for each of its yields, and then yields its result in a list."""
    slices, results = make(node.core), []

    def advance(core):
        try:
            return next(slices)
        except StopIteration as end:
            results.append(end.value)

    while not results:
        if outside := node.do(advance):
            outside()
        yield results


def stepwise(node, operation, /, principal="owner", **params):
    return turn_by_turn(node, lambda core: calling._call(principal, operation, params, core))


def killed_at_each_turn(node, begin):
    """Begins the work again and again, and cuts the power one turn later each time."""
    for turns in count(1):
        work = begin()
        is_done = any(next(work, True) for _ in range(turns))
        node.power_cut()
        work.close()
        node.world.run(10)
        assert node.call("record.verify")["ok"]
        yield is_done
        if is_done:
            return


def receive(node, sender, letters, text="secret"):
    def add(core):
        for number in range(letters):
            letter = Letter("mail", f"{text} {number}", sender.identity.key, number)
            core[Mail].inbox.add(letter, core.record.length)

    node.do(add)


@pytest.fixture
def hub(world, monkeypatch):
    monkeypatch.setattr(shelf, "_PAGE_BYTES", 200)
    monkeypatch.setattr(erasures, "_BATCH", 20)
    hub, _maya = world.team("Hub", "Maya")
    return hub


@pytest.fixture
def stock(hub):
    install(hub, "stock", STOCK)
    hub.call("app.import", name="stock", csv=sheet(1))
    return hub


@pytest.fixture
def running(stock, nursery, monkeypatch):
    """A daemon's turns, in which reading a CSV file takes until the test says."""
    turns = Turns(stock.core, lambda frame: None)
    stock.core = None
    nursery.start_soon(turns.run)
    runtime, read = api.Runtime(turns, None, {}, None), microapps.import_csv
    is_reading, may_end = threading.Event(), threading.Event()

    def slowly(*args):
        is_reading.set()
        may_end.wait()
        return read(*args)

    async def call(method, principal="owner", **params):
        return await api.dispatch(runtime, principal, method, params)

    monkeypatch.setattr(microapps, "import_csv", slowly)
    monkeypatch.setattr(slicing, "SLICE_S", 0)
    yield turns, call, lambda: trio.to_thread.run_sync(is_reading.wait), may_end.set
    may_end.set()


async def test_a_call_for_help_is_served_during_an_import_that_then_runs_once(running):
    turns, call, until_reading, end_reading = running
    await call("token.new", name="phone", allow=["owner"])
    [phone] = await turns.call(lambda core: core.record.one("SELECT principal FROM clients"))
    answers = []

    async def import_():
        params = {"name": "stock", "csv": sheet(2, "new"), "idempotency_key": "k"}
        answers.append(await call("app.import", phone, **params))

    async with trio.open_nursery() as callers:
        callers.start_soon(import_)
        callers.start_soon(import_)
        await until_reading()
        step = await call("step.run", action="emergency.call", args={"text": "hurt"})
        assert step["state"] == "pending" and not answers
        end_reading()
    assert answers[0] == answers[1] and answers[0]["changed"] == ROWS
    noted = "SELECT count(*) FROM events WHERE kind = 'client.called'"
    assert (await turns.call(lambda core: core.record.one(noted)))[0] == 1


async def test_an_import_starts_again_after_a_turn_that_was_rolled_back(running):
    turns, call, until_reading, end_reading = running

    async def fail_a_turn():
        await until_reading()
        with pytest.raises(Refusal, match="a bug"):
            await turns.call(lambda core: 1 / 0)
        end_reading()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(fail_a_turn)
        assert (await call("app.import", name="stock", csv=sheet(2, "new")))["changed"] == ROWS
    assert (await call("app.list"))[0]["records"] == {"items": 2 * ROWS}


def test_a_killed_import_leaves_all_of_its_rows_or_no_trace_of_them(stock):
    def begin():
        return stepwise(stock, "app.import", name="stock", csv=sheet(2, "fresh"))

    seen = set()
    for _ in killed_at_each_turn(stock, begin):
        seen.add((len(rows(stock, "stock")), on_disk(stock, "fresh")))
    assert seen == {(ROWS, False), (2 * ROWS, True)}


def test_a_killed_upgrade_leaves_the_old_version_or_the_new_with_every_row(stock):
    def begin():
        return stepwise(stock, "app.install", name="stock", source=UPGRADED, inputs={})

    seen = set()
    for _ in killed_at_each_turn(stock, begin):
        found = rows(stock, "stock")
        seen.add((stock.call("app.list")[0]["version"], "note" in found[0], len(found)))
    assert seen == {(1, False, ROWS), (2, True, ROWS)}


def test_presses_during_an_import_are_kept_and_shared_with_it(hub):
    _, maya = hub.world.nodes
    install(hub, "stock", STOCK, team="Maya")
    install(maya, "stock", STOCK, team="Hub")
    hub.call("app.import", name="stock", csv=sheet(1))
    for turn, done in enumerate(stepwise(hub, "app.import", name="stock", csv=sheet(2))):
        assert len({row["quantity"] for row in rows(hub, "stock") if "item" in row["item"]}) == 1
        if not done:
            press(hub, "stock", "move", what=f"item{turn}", to="shed")
            press(hub, "stock", "add", item=f"extra{turn}", quantity="7")
    hub.world.meet(hub, maya, for_s=4 * 3600)
    hub.power_cut()
    for node in hub, maya:
        assert sorted(column(node, "stock", "quantity")) == ["2"] * ROWS + ["7"] * turn
        assert column(node, "stock", "place").count("shed") == turn > 3


def test_an_import_into_an_app_that_was_removed_meanwhile_leaves_nothing(stock):
    work = stepwise(stock, "app.import", name="stock", csv=sheet(2, "fresh"))
    while not stock.core.record.one("SELECT 1 FROM app_shelves WHERE shelf GLOB 'shelf::?*'"):
        next(work)
    stock.call("app.remove", name="stock")
    with pytest.raises(Refusal, match="removed meanwhile"):
        list(work)
    stock.world.run(10)
    assert not on_disk(stock, "fresh") and not on_disk(stock, "item149")


def test_a_large_apps_rule_runs_after_a_start_once_its_records_are_read(hub, monkeypatch):
    monkeypatch.setattr(shelf, "_KEYS_READ_A_SLICE", 10)
    rule = 'rules: [{every: 1h, do: {run: notify, with: {text: "${count(items)} items"}}}]'
    install(hub, "stock", STOCK + rule)
    hub.call("app.import", name="stock", csv=sheet(1))
    hub.power_cut()
    assert hub.core[Apps].installed.store("stock").shelves["stock/items"].read_some()
    hub.world.run(3700)
    assert alerts(hub) == [f"{ROWS} items"]


def test_a_record_that_shares_a_page_is_erased_alone(stock):
    press(stock, "stock", "move", what="item7", to="first-place")
    stock.call("app.import", name="stock", csv=sheet(2))
    press(stock, "stock", "move", what="item7", to="second-place")
    stock.power_cut()
    assert not on_disk(stock, "first-place")
    assert column(stock, "stock", "quantity") == ["2"] * ROWS


def test_a_killed_import_or_deletion_of_an_instance_leaves_it_whole_or_leaves_nothing(hub):
    _, maya = hub.world.nodes
    maya.call("instance.new", agent="assistant")
    for name in "abc":
        put(maya, "assistant", name, "kept-words")
    archive = maya.call("instance.export", instance="assistant")["archive"]

    def begin():
        return stepwise(hub, "instance.import", archive=archive, name="copy")

    seen = set()
    for _ in killed_at_each_turn(hub, begin):
        used = tuple(each["used_bytes"] for each in hub.call("instance.list"))
        seen.add((used, on_disk(hub, "kept-words")))
    assert seen == {((), False), ((30,), True)}

    hub.do(lambda core: core[Agent].instances.delete(core[Agent].instances.get("copy")))
    hub.power_cut()
    hub.world.run(10)
    assert not on_disk(hub, "kept-words")


def test_a_deletion_that_was_killed_goes_on_by_itself(hub):
    _, maya = hub.world.nodes
    receive(hub, maya, 70)
    work = stepwise(hub, "conversation.delete", name="Maya")
    while len(hub.texts()) == 70:
        next(work)
    assert len(hub.texts()) == 50
    hub.power_cut()
    later = Letter("mail", "later", maya.identity.key, 70)
    hub.do(lambda core: core[Mail].inbox.add(later, core.record.length))
    hub.world.run(10)
    assert hub.texts() == ["later"] and not on_disk(hub, "secret")


def test_a_listing_goes_on_past_letters_that_are_erased_meanwhile(hub):
    receive(hub, hub.world.nodes[1], 250)
    letters = hub.call("mail.inbox")
    assert [each["text"] for each in letters] == [f"secret {n}" for n in range(250)]
    work = stepwise(hub, "mail.inbox")
    next(work)
    hub.do(lambda core: core.record.forget("owner", [letters[150]["id"]]))
    *_, [listed] = work
    assert listed == letters[:150] + letters[151:]


def test_a_rebuild_mends_a_view_at_once_and_misses_no_event(hub):
    receive(hub, hub.world.nodes[1], 600)
    hub.do(lambda core: core.record.one("DELETE FROM inbox WHERE seq % 2"))
    lacking = set()
    for turn, done in enumerate(stepwise(hub, "record.rebuild")):
        lacking.add(600 + turn - len(hub.texts()))
        if not done:
            hub.do(lambda core: core[Mail].inbox.add(Letter("alert", "new"), core.record.length))
    assert lacking == {300, 0} and turn > 3
    before = tables(hub)
    hub.call("record.rebuild")
    assert not hub.core.stale and tables(hub) == before


def test_a_killed_rebuild_leaves_no_draft(hub):
    receive(hub, hub.world.nodes[1], 3)
    hub.do(lambda core: core.record.one("DELETE FROM inbox"))
    for is_done in killed_at_each_turn(hub, lambda: stepwise(hub, "record.rebuild")):
        assert len(hub.texts()) == 3 * is_done
        assert not has_drafts_later(hub)


def has_drafts_later(hub):
    hub.world.run(3601)
    hub.do(lambda core: None)
    return has_drafts(hub)


def has_drafts(hub):
    return hub.core.record.one("SELECT 1 FROM sqlite_schema WHERE tbl_name GLOB 'draft*'")


def test_a_rebuild_keeps_its_draft_until_its_caller_hangs_up(hub):
    receive(hub, hub.world.nodes[1], 3)
    hub.do(lambda core: core.record.one("DELETE FROM inbox"))
    work = stepwise(hub, "record.rebuild")
    while not has_drafts(hub):
        next(work)
    assert has_drafts_later(hub)
    work.close()
    assert not has_drafts_later(hub)


def test_a_rebuild_with_no_room_for_its_copy_says_so_and_is_no_disk_fault(hub, monkeypatch):
    def small(folder):
        scratch = open_scratch(folder)
        scratch.execute("PRAGMA max_page_count = 5")
        return scratch

    open_scratch = repair._open_scratch
    monkeypatch.setattr(repair, "_open_scratch", small)
    with pytest.raises(Refusal, match="needs room for a copy"):
        hub.call("record.rebuild")
    assert not hub.core.record.is_in_memory


async def test_a_call_for_help_is_served_while_other_work_has_all_of_trios_threads(running):
    _turns, call, until_reading, end_reading = running
    async with trio.open_nursery() as callers:
        callers.start_soon(lambda: call("app.import", name="stock", csv=sheet(2, "new")))
        await until_reading()
        await call("step.run", action="status.read", args={})
        trio.to_thread.current_default_thread_limiter().total_tokens = 1
        step = await call("step.run", action="emergency.call", args={"text": "hurt"})
        assert step["state"] == "pending"
        end_reading()


def test_a_rebuild_mends_an_index(hub):
    with closing(sqlite3.connect(hub.path)) as sql:
        sql.execute("DROP INDEX inbox_0")
    hub.rebuild()
    count_indexes = "SELECT count(*) FROM pragma_index_list('inbox') WHERE origin = 'c'"
    [inbox] = [view for view in hub.core.record.views if view.name == "inbox"]
    assert hub.do(lambda core: core.record.one(count_indexes))[0] == len(inbox.indexes)


@pytest.mark.parametrize("is_killed", [False, True])
def test_the_record_verifies_all_through_a_snapshot_while_mail_comes_and_goes(hub, is_killed):
    def archive(core):
        yield from core[Upkeep].archive.move(1000, 1 << 20)
        core.record.append(
            "record", "record.archived", "node", {"until": core[Upkeep].archive.last}
        )

    maya = hub.world.nodes[1]
    hub.do(lambda core: finish(archive(core)))
    receive(hub, maya, 30)
    for turn, _ in enumerate(work := turn_by_turn(hub, archive)):
        if turn % 10 == 5:
            hub.do(lambda core: core.record.forget("owner", [core[Mail].inbox.letters(1)[0]["id"]]))
            hub.send("Maya", "meanwhile")
            assert hub.call("record.verify")["ok"]
        if is_killed and turn == 25:
            hub.power_cut()
            work.close()
    hub.do(lambda core: finish(archive(core)))
    hub.call("record.rebuild")
    assert not hub.core.stale and turn >= 25
    parts = hub.core.record.one("SELECT count(*) FROM snapshot")[0]
    assert parts == len(hub.core.record.views) + 1
