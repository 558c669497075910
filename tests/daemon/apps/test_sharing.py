import random
import re

import pytest

from tests.daemon.apps.helpers import (
    DAY_S,
    HOUR_S,
    accept,
    alerts,
    app_grants,
    column,
    form_group,
    gather,
    install,
    press,
    problems,
    rows,
)
from waypost.daemon.apps import tables
from waypost.daemon.apps.library import library
from waypost.daemon.apps.service import Apps
from waypost.daemon.apps.wire import AppPackage, edits_head, inflated, pack_edits, unpack_edits
from waypost.daemon.kernel.authority import OWNER
from waypost.daemon.mail.service import Mail
from waypost.mesh import Heard
from waypost.providers.contract.errors import Refusal
from waypost.tools.bench.apps import travelling

MESSAGE = {
    "number": "007",
    "incident": "",
    "to": "NO",
    "from": "Shelter 2",
    "subject": "0",
    "message": "Cots?\nWater?",
}


@pytest.fixture
def pair(world):
    return world.team("Ana", "Ben")


def share_both_ways(pair, name, key, source=None):
    ana, ben = pair
    install(ana, name, source, **{key: "Ben"})
    install(ben, name, source, **{key: "Ana"})


def test_a_package_holds_no_private_data_and_runs_only_after_review(world, pair):
    ana, ben = pair
    install(ana, "check-in", coordinator="Ben", interval="77m")
    press(ana, "check-in", "ok", note="private")
    step = ana.call("app.share", name="check-in", to="Ben")
    sent = inflated(bytes.fromhex(step["args"]["body"])[97:])
    assert not any(word in sent for word in (b"Ben", b"77", b"4620", b"private", b"Ridge"))
    world.meet(ana, ben, for_s=HOUR_S)
    [offer] = ben.call("app.offers")
    assert (offer["signer"], ben.call("app.list"), app_grants(ben)) == ("Ana", [], [])
    with pytest.raises(Refusal, match="review it"):
        ben.call("app.install", name=offer["id"], inputs={})
    assert accept(ben)["hash"] == ana.call("app.list")[0]["hash"]
    assert ben.call("app.offers") == rows(ben, "check-in") == []


def test_an_offer_is_part_of_the_conversation_with_its_sender(world, pair):
    ana, ben = pair
    install(ana, "check-in", coordinator="Ben")
    ana.send("Ben", "try this")
    ana.call("app.share", name="check-in", to="Ben")
    world.meet(ana, ben, for_s=HOUR_S)
    assert [each["name"] for each in ben.call("conversation.list")] == ["Ana"]
    assert ben.call("conversation.delete", name="Ana")["deleted"] == 2


def test_a_large_form_crosses_a_lossy_link_whole_or_not_at_all(world, pair):
    ana, ben = pair
    rng = random.Random(6)
    source = library()["ics-213"].replace("No messages yet.", rng.randbytes(750).hex())
    step = ana.call("app.share", name="form.yaml", source=source, to="Ben")
    assert len(step["args"]["body"]) // 2 > 1500
    world.is_lost = lambda: len(world.aired) > 4
    world.meet(ana, ben, for_s=HOUR_S)
    assert ben.call("app.offers") == [] and ana.state(step["id"]) != "delivered"
    lack = re.search(r"(\d+) of its (\d+) pieces", ana.call("trace", id=step["id"])["reason"])
    assert 0 < int(lack[1]) <= int(lack[2]) >= 1500 / 219
    world.is_lost = lambda: rng.random() < 0.2
    world.meet(ana, ben, for_s=6 * HOUR_S)
    assert ana.state(step["id"]) == "delivered"
    assert accept(ben)["hash"] == ana.call("app.review", name="f", source=source)["hash"]


def test_a_package_that_is_altered_or_cut_short_is_refused(pair):
    body = bytes.fromhex(pair[0].call("app.share", name="poll", to="Ben")["args"]["body"])
    for broken in (body[:-1], body[:40], body[:1], body[:200] + b"x" + body[201:]):
        with pytest.raises(Refusal, match="not as its author signed it"):
            AppPackage.open(broken)


def test_a_revoked_signer_is_refused_whoever_passes_the_app_on(world):
    ana, ben, cleo = world.team("Ana", "Ben", "Cleo")
    gather(ana, ben, cleo)
    ana.call("app.share", name="poll", to="Ben")
    world.run(HOUR_S)
    accept(ben)
    ben.call("app.share", name="poll", to="Cleo")
    world.run(HOUR_S)
    assert [(o["from"], o["signer"]) for o in cleo.call("app.offers")] == [("Ben", "Ana")]
    cleo.call("contact.revoke", name="Ana")
    with pytest.raises(Refusal, match="revoked key of Ana"):
        accept(cleo)
    cleo.call("app.decline", id=cleo.call("app.offers")[0]["id"])
    ben.call("app.share", name="poll", to="Cleo")
    world.run(HOUR_S)
    assert cleo.call("app.offers") == [] and "revoked key of Ana" in cleo.texts()[-1]
    ben.call("contact.revoke", name="Ana")
    assert "revoked" in problems(ben)[0]


def test_typed_values_agree_at_the_writer_the_recipient_and_in_the_export(world, pair):
    ana, ben = pair
    share_both_ways(pair, "ics-213", "net")
    press(ana, "ics-213", "send", **MESSAGE)
    world.meet(ana, ben, for_s=HOUR_S)
    [row] = rows(ben, "ics-213", "messages")
    assert {key: row[key] for key in MESSAGE} == MESSAGE
    assert rows(ana, "ics-213", "messages") == [row]
    assert ana.call("app.view", name="ics-213") == ben.call("app.view", name="ics-213")


def test_a_submission_that_is_heard_again_or_echoed_counts_once(world, pair):
    ana, ben = pair
    share_both_ways(pair, "ics-213", "net")
    press(ana, "ics-213", "send", **MESSAGE)
    world.meet(ana, ben, for_s=40 * 60)
    frames = [sent.packet.frame for _, sender, sent in world.aired if sender is ana]
    for node in pair:
        node.power_cut()
        for frame in frames:
            node.hear(Heard(ana.number, 0, frame))
    for node in pair:  # And sealed anew, which the mesh cannot know for a repeat.
        node.call("app.resend", name="ics-213")
    world.meet(ana, ben, for_s=HOUR_S)
    for node in pair:
        assert len(rows(node, "ics-213", "messages")) == 1
        assert node.texts() == ["Message 007 to NO: 0"]


def test_withdrawals_made_apart_both_count_until_a_recount(world, pair):
    ana, ben = pair
    share_both_ways(pair, "inventory", "team")
    ana.call("app.import", name="inventory", csv="item,quantity,minimum\nCots,10,2")
    world.meet(ana, ben, for_s=HOUR_S)
    for node, amount in [(ana, "3"), (ben, "3"), (ben, "2.1")]:
        press(node, "inventory", "take", what="cots", amount=amount)
    ben.power_cut()
    world.meet(ana, ben, for_s=HOUR_S)
    for node in pair:
        assert column(node, "inventory", "quantity") == ["1.9"]
        assert alerts(node) == ["Cots is down to 1.9; 1 running low."]
    press(ben, "inventory", "take", what="cots", amount="1")
    world.run(60)
    press(ana, "inventory", "stock", item="Cots", quantity="20")
    world.run(60)
    press(ben, "inventory", "receive", what="cots", amount="5")
    world.meet(ana, ben, for_s=HOUR_S)
    assert [column(node, "inventory", "quantity") for node in pair] == [["25"], ["25"]]


def test_a_long_run_of_withdrawals_stays_small_and_exact(world, pair, monkeypatch):
    monkeypatch.setattr(tables, "MAX_SHIFTS", 3)
    share_both_ways(pair, "inventory", "team")
    ana, ben = pair
    press(ana, "inventory", "stock", item="Cots", quantity="3", unit="x", minimum="0", place="A")
    world.meet(ana, ben, for_s=HOUR_S)
    press(ben, "inventory", "take", what="cots", amount="2")
    world.run(60)
    for _ in range(9):
        press(ana, "inventory", "take", what="cots", amount="0.1")
    world.meet(ana, ben, for_s=HOUR_S)
    assert [column(node, "inventory", "quantity") for node in pair] == [["0.1"], ["0.1"]]
    assert len(ben.core[Apps].installed.store("inventory").table("supplies").edits("cots", 1)) <= 5


@pytest.mark.parametrize("seed", range(4))
def test_records_converge_under_delay_repeats_and_reordering(world, seed, monkeypatch):
    monkeypatch.setattr(tables, "MAX_SHIFTS", [1, 200][seed % 2])
    rng, nodes = random.Random(seed), world.team("Ana", "Ben", "Cleo")
    form_group(*nodes)
    for node in nodes:
        node.wall_error = rng.choice([0, -HOUR_S, DAY_S])
        install(node, "inventory", team="crew")

    def sent():
        query = "SELECT id FROM steps WHERE action = 'app.sync' ORDER BY seq"
        return [
            (node, bytes.fromhex(node.core.executor.steps.get(id_).args["body"]))
            for node in nodes
            for (id_,) in list(node.core.record.rows(query))
        ]

    def deliver(node, sender, body):
        if node is not sender:
            node.do(lambda core: list(core[Apps].sync.take(sender.identity.key, body, 1)))

    for _ in range(40):
        node, what, amount = rng.choice(nodes), rng.choice("ab"), str(rng.randint(1, 9))
        button, values = rng.choice(
            [("stock", {"item": what, "quantity": "50", "place": amount})] * 2
            + [(verb, {"what": what, "amount": amount}) for verb in ("take", "take", "receive")]
            + [("remove", {"what": what})]
        )
        try:
            press(node, "inventory", button, **values)
        except Refusal as refusal:
            assert refusal.code == "refused_by_app"
        world.now += rng.choice([0, 1, 600])
        if bodies := sent():
            deliver(rng.choice(nodes), *rng.choice(bodies))
    for node in nodes:
        for each in rng.sample(sent() * 2, 2 * len(sent())):
            deliver(node, *each)
    copies = [[row | {"at": ""} for row in rows(node, "inventory")] for node in nodes]
    assert copies[0] == copies[1] == copies[2] and len(sent()) > 15


def test_changes_wait_for_a_review_and_a_stranger_to_the_app_changes_nothing(world):
    ana, ben, cleo = world.team("Ana", "Ben", "Cleo")
    gather(ana, ben, cleo)
    for node in (ana, cleo):
        install(node, "check-in", team="Ben")
        press(node, "check-in", "ok")
    world.run(600)
    install(ben, "check-in", team="Ana")
    assert column(ben, "check-in", "by") == ["Ana"]
    assert "changes from Cleo wait" in problems(ben)[0]


def test_changes_past_the_quota_wait_and_go_when_it_refills(world, pair):
    ana, ben = pair
    share_both_ways(
        pair, "inventory", "team", library()["inventory"] + "policy: {changes_per_day: 5}"
    )
    lines = [f"Item {n},1" for n in range(8)]
    ana.call("app.import", name="inventory", csv="\n".join(["item,quantity", *lines]))
    world.meet(ana, ben)
    world.run(HOUR_S)
    assert len(rows(ben, "inventory")) == 5 and "3 changed records wait" in problems(ana)[0]
    ana.power_cut()
    world.run(2 * DAY_S)
    assert len(rows(ben, "inventory")) == 8 and problems(ana) == []


def test_changes_that_expire_are_reported_and_can_be_sent_again(world, pair):
    ana, ben = pair
    share_both_ways(pair, "inventory", "team")
    press(ana, "inventory", "stock", item="Cots", quantity="1")
    world.now += 31 * DAY_S
    world.run(60)
    assert "waypost app resend inventory" in problems(ana)[0]
    assert ana.call("app.resend", name="inventory")["problems"] == []
    world.meet(ana, ben, for_s=HOUR_S)
    assert column(ben, "inventory", "item") == ["Cots"]


def test_changes_that_expire_for_one_of_a_group_are_reported_by_name(world):
    ana, ben, _ = nodes = world.team("Ana", "Ben", "Cleo")
    form_group(*nodes)
    install(ana, "inventory", team="crew")
    press(ana, "inventory", "stock", item="Cots", quantity="1")
    world.meet(ana, ben, for_s=HOUR_S)
    assert problems(ana) == []
    world.now += 31 * DAY_S
    world.run(60)
    assert "expired on their way to Cleo;" in problems(ana)[0]


def test_an_offer_is_reviewed_even_if_its_authority_is_that_of_the_installed_app(world, pair):
    ana, ben = pair
    install(ben, "poll")
    source = library()["poll"].replace("is counted", "is lost")
    ana.call("app.share", name="poll.yaml", source=source, to="Ben")
    world.meet(ana, ben, for_s=HOUR_S)
    review = ben.call("app.review", name=ben.call("app.offers")[0]["id"], inputs={})
    assert (review["needs_review"], review["changes"]) == (True, ["Its authority is unchanged."])


def test_edits_that_the_app_could_not_have_made_are_dropped(world, pair):
    ana, ben = pair
    share_both_ways(pair, "inventory", "team")
    manifest = ana.core[Apps].get("inventory").manifest
    whole = {"by": "Ana", "item": "x", "quantity": 1.0, "unit": "", "minimum": None, "place": ""}
    good = pack_edits(manifest, "supplies", [tables.Edit("x", 5, whole)])
    assert unpack_edits(manifest, "supplies", good)[0].values == whole
    wrong = [{"quantity": "one"}, {"quantity": float("nan")}, {"unit": tables.Shift(1.0, 1)}]
    wrong += [{"item": "x" * 3000}, {"by": None}, {"quantity": [1.0, 2.0]}]
    bodies = [pack_edits(manifest, "supplies", [tables.Edit("x", 5, whole | w)]) for w in wrong]
    for body in [*bodies, good[:-2], edits_head(manifest, "supplies"), b"\x07"]:
        args = {"app": "inventory", "to": "Ben", "keys": [ben.identity.key], "body": body.hex()}
        ana.do(lambda core, args=args: core.executor.submit(OWNER, "app.sync", args))
    world.meet(ana, ben, for_s=HOUR_S)
    assert ana.core[Mail].post.engine.load().own_bundles == 0 and rows(ben, "inventory") == []


def test_an_app_takes_six_frames_and_a_check_in_one(tmp_path):
    assert [figure.name for figure in travelling(tmp_path) if figure.met is False] == []
