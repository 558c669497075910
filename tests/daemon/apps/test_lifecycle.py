import pytest

from tests.daemon.apps.helpers import (
    DAY_S,
    alerts,
    app_grants,
    column,
    install,
    press,
    problems,
    rows,
)
from waypost.daemon.apps.library import library
from waypost.providers.contract.errors import Refusal


@pytest.fixture
def team(world):
    ana, base, cleo = world.team("Ana", "Base", "Cleo")
    ana.call("app.install", name="check-in", inputs={"coordinator": "base"})
    return ana, base, cleo


def test_a_button_sends_through_the_gate_and_the_view_follows(world, team):
    ana, base, _ = team
    result = ana.call("app.press", name="check-in", button="ok", values={"note": "At the ford"})
    assert result["steps"][0]["actor"] == "app:check-in for owner"
    world.meet(ana, base, for_s=60)
    assert base.texts() == ["Check-in from Ana: OK. At the ford"]
    view = ana.call("app.view", name="check-in", surface="terminal")
    assert any("delivered" in line and "At the ford" in line for line in view.splitlines())


def test_the_grant_follows_the_key_that_was_reviewed_not_the_name(team):
    ana, _, _ = team
    ana.call("contact.rename", name="Base", new_name="Old base")
    ana.call("contact.rename", name="Cleo", new_name="Base")
    assert (
        ana.call("app.press", name="check-in", button="ok")["steps"][0]["args"]["to"] == "Old base"
    )


def test_without_its_grants_an_app_can_neither_send_nor_read(team):
    ana, _, _ = team
    ana.call("app.press", name="check-in", button="ok", values={"note": "private"})
    for grant in app_grants(ana):
        ana.call("grant.revoke", id=grant["id"])
    assert "no grant" in ana.call("app.press", name="check-in", button="ok")["problems"][0]
    assert "private" not in ana.call("app.view", name="check-in")


def test_installing_again_or_removing_ends_the_earlier_grants(team):
    ana, _, _ = team
    source = library()["check-in"].replace("runs_per_day: 100", "runs_per_day: 1")
    ana.call("app.install", name="mine.yaml", source=source, inputs={"coordinator": "Cleo"})
    assert [g["destinations"] for g in app_grants(ana) if g["destinations"]] == [["Cleo"]]
    ana.call("app.press", name="check-in", button="ok")
    assert "budget of 1 " in ana.call("app.press", name="check-in", button="ok")["problems"][0]
    ana.call("app.remove", name="check-in")
    assert app_grants(ana) == ana.call("app.list") == []


def test_a_failed_install_leaves_nothing(world):
    ana = world.node("Ana")
    with pytest.raises(Refusal, match="no contact"):
        ana.call("app.install", name="check-in", inputs={"coordinator": "Nobody"})
    assert app_grants(ana) == ana.call("app.list") == []


STOCK = """\
name: stock
inputs: {boss: contact?}
records:
  stock: {fields: {item: text, qty: text}}
forms:
  put: {adds: stock, do: {run: message.send, with: {to: $boss, text: Stocked}}}
"""
RENAMED = STOCK.replace("qty: text", "quantity: number") + (
    "version: 2\nmigrations: {2: {rename: {stock.qty: quantity}}}"
)


@pytest.fixture
def store(ana):
    install(ana, "stock", STOCK)
    press(ana, "stock", "put", item="Cots", qty="40")
    return ana


def stages(node):
    return [receipt["stage"] for receipt in node.call("app.history", name="stock")]


def test_each_stage_leaves_a_receipt_and_data_goes_both_ways(store):
    install(store, "stock", RENAMED)
    assert column(store, "stock", "quantity") == ["40"]
    store.call("app.rollback", name="stock")
    store.rebuild()
    store.power_cut()
    assert column(store, "stock", "qty") == ["40"]
    store.call("app.remove", name="stock")
    review = ["validated", "policy_checked", "bound", "previewed", "reviewed"]
    assert stages(store) == [
        *(*review, "installed", "granted"),
        *(*review, "upgraded", "granted", "exported"),
        *(*review, "rolled_back", "granted", "exported"),
        "removed",
    ]


def test_a_failed_migration_loses_nothing(store):
    press(store, "stock", "put", item="Water", qty="plenty")
    before = rows(store, "stock"), app_grants(store)
    for source, why in [(RENAMED, "plenty"), (STOCK.replace("qty", "count"), "would be lost")]:
        with pytest.raises(Refusal, match=f"nothing was changed.*{why}"):
            install(store, "stock", source, boss="Maya")
        assert stages(store)[-1] == "migration_failed"
        store.power_cut()
        assert (rows(store, "stock"), app_grants(store)) == before


def test_a_roll_back_drops_data_only_when_told_to(store):
    install(store, "stock", STOCK.replace("qty: text", "qty: text, place: text?") + "version: 2")
    press(store, "stock", "put", item="Water", qty="3", place="Shed")
    with pytest.raises(Refusal, match="--discard"):
        store.call("app.rollback", name="stock")
    store.call("app.rollback", name="stock", discard=True)
    assert column(store, "stock", "item") == ["Cots", "Water"]


def test_review_reopens_for_a_change_of_authority_and_for_nothing_else(store):
    def review(source, **inputs):
        return store.call("app.review", name="stock", source=source, inputs=inputs)

    assert "Use no radio or network itself." in review(STOCK)["authority"]
    assert not review(STOCK.replace("Stocked", "Done"))["needs_review"]
    wider = review(STOCK, boss="maya")
    assert wider["needs_review"]
    assert "New: Use the radio and other links for message.send." in wider["changes"]
    store.call("group.change", name="crew", add=["Maya"])
    install(store, "stock", boss="crew")
    store.call("group.change", name="crew", add=["Ben"])
    assert "New: Take 'crew' to mean Ben, Maya." in review(STOCK)["changes"]


def test_only_the_version_that_was_reviewed_installs(store):
    reviewed = store.call("app.review", name="stock", source=STOCK)["hash"]
    with pytest.raises(Refusal, match="not the version that was reviewed"):
        store.call("app.install", name="stock", source=RENAMED, inputs={}, hash=reviewed)


@pytest.mark.parametrize("action", ["app.sync", "app.offer", "chat.post", "admin.status"])
def test_an_action_that_is_closed_to_apps_is_refused_at_review(ana, action):
    needs = ana.core.executor.catalogue.providers(action)
    schema = next(iter(needs.values())).arguments.model_json_schema()
    given = dict.fromkeys(schema.get("required", ()), "x")
    source = f"name: a\nforms: {{go: {{do: {{run: {action}, with: {given}}}}}}}"
    with pytest.raises(Refusal, match=r"closed to apps|unknown action"):
        ana.call("app.review", name="a", source=source)


def test_removal_erases_the_records_from_the_disk(store, world):
    press(store, "stock", "put", item="Morphine ampoules", qty="2")
    store.call("app.remove", name="stock")
    world.run(DAY_S)
    assert not any(b"Morphine" in file.read_bytes() for file in world.folder.iterdir())
    assert install(store, "stock", STOCK) and rows(store, "stock") == []


def test_an_alarm_that_may_no_longer_run_tells_the_owner_once(world, ana):
    source = "name: ping\nrules: {every: 6h, do: {run: message.send, with: {to: Maya, text: Hi}}}"
    install(ana, "ping", source + "\npolicy: {grant_days: 1}")
    world.run(3 * DAY_S)
    assert len(ana.call("mail.outbox")) >= 3
    [told] = [text for text in alerts(ana) if "ping" in text]
    assert "could not run message.send" in told and "expired" in told
    assert "waypost app install ping" in problems(ana)[-1]
    install(ana, "ping")
    assert problems(ana) == []


def test_an_app_that_no_longer_loads_stops_nothing_else_and_keeps_its_data(store, caplog):
    def refuse(*_):
        raise Refusal("invalid_manifest", "a stricter rule")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("waypost.microapps.load", refuse)
        store.power_cut()
        assert store.send("Maya", "hello") and "a stricter rule" in caplog.text
    install(store, "stock", STOCK)
    assert column(store, "stock", "item") == ["Cots"]
