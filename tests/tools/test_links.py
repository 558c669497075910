"""Real nodes, joined by a LAN, a broker and a courier."""

import json
import random
from functools import partial

import pytest
import trio
from click.testing import CliRunner

from tests.providers.mqtt.helpers import Mosquitto, make_certificate, needs_mosquitto
from tests.providers.running import free_port
from waypost.daemon.kernel.secret_store import read_secrets
from waypost.daemon.serve import node
from waypost.providers.contract.errors import Refusal
from waypost.tools.cli.broker import broker as broker_command
from waypost.tools.cli.courier import courier
from waypost.tools.stage import introduce, until

ANY_WAY = {"policy": "infrastructure"}


@pytest.fixture
async def broker(tmp_path):
    async with Mosquitto(tmp_path) as broker:
        yield broker


async def run(hub, command, *words, typed=None):
    invoke = partial(CliRunner().invoke, obj=hub.home, input=typed, catch_exceptions=False)
    return (await trio.to_thread.run_sync(invoke, command, [*map(str, words)])).stdout


async def carry(hub, verb, file):
    return json.loads(await run(hub, courier, verb, file, "--json"))


async def start(*hubs):
    async with trio.open_nursery() as nursery:
        for hub in hubs:
            nursery.start_soon(hub.start)
    for hub in hubs:
        await hub.links_are("up")
    await introduce(*hubs)


async def load(hub, kind):
    return (await hub.call("status"))["mail"][kind]


@needs_mosquitto
async def test_a_message_crosses_lora_mqtt_and_a_file_once_and_its_receipt_returns(
    stage, broker, patience, tmp_path
):
    stick = tmp_path / "mail.txt"
    await broker.start()
    ana = stage.make("Ana", (await stage.radios.start("Ana")).url)
    hill = stage.make("Hill", (await stage.radios.start("Hill")).url, broker.url)
    town, ben = stage.make("Town", broker.url), stage.make("Ben")
    with patience():
        await start(ana, hill, town, ben)
        stage.meet(ana, hill)
        message = await ana.send("Ben", "all the way", **ANY_WAY)
        await ana.reaches(message, "relay_custody")
        await until(partial(load, town, "relayed_bundles"))
        await carry(town, "export", stick)
        assert [(await carry(ben, "import", stick))["received"] for _ in range(2)] == [1, 0]
        assert await ana.state(message) == "relay_custody"
        await carry(ben, "export", stick)
        await carry(town, "import", stick)
        await ana.reaches(message, "delivered")
    assert await ben.texts() == ["all the way"]


@pytest.fixture
async def start_here(nursery):
    """Runs a node in this process, which is far quicker to start than one of its own."""

    async def serve(hub, task_status):
        async with node.running(hub.home, node.open_core(hub.home)):
            task_status.started()
            await trio.sleep_forever()

    return partial(nursery.start, serve)


@needs_mosquitto
async def test_twenty_hubs_on_one_broker_lose_nothing_across_its_restart(
    stage, broker, start_here, patience
):
    await broker.start()
    hubs = [stage.make(f"Hub {letter}", broker.url) for letter in "ABCDEFGHIJKLMNOPQRST"]
    letters = []

    async def each_writes(ahead):
        for number, hub in enumerate(hubs):
            to, text = hubs[(number + ahead) % len(hubs)], f"from {hub.name}, {ahead} ahead"
            letters.append((hub, await hub.send(to.name, text, **ANY_WAY), to, text))

    with patience():
        for hub in hubs:
            await start_here(hub)
        cards = [(await hub.call("contact.card"))["card"] for hub in hubs]
        for number, hub in enumerate(hubs):
            await hub.links_are("up")
            for ahead in (-4, -3, -2, -1, 1, 2, 3, 4):
                await hub.call("contact.add", card=cards[(number + ahead) % len(hubs)])
        await each_writes(1)
        broker.freeze()  # So that it dies with frames in its hands.
        await each_writes(2)
        await broker.kill()
        await each_writes(3)
        await broker.start()
        await each_writes(4)
    for sender, message, _, _ in letters:
        with patience():  # For each, since twenty nodes share the little that one process gets.
            await sender.reaches(message, "delivered")
    for hub in hubs:
        assert sorted(await hub.texts()) == sorted(text for *_, to, text in letters if to is hub)


@needs_mosquitto
async def test_a_password_reaches_a_tls_broker_and_is_kept_only_among_the_secrets(
    stage, broker, patience, tmp_path
):
    secret = "correct hörse "
    broker.require_tls(certificate := make_certificate(tmp_path, "broker"))
    broker.require_password("team", secret)
    await broker.start()
    login = f"mqtts://team@127.0.0.1:{broker.port}"
    ana, ben = hubs = [stage.make(name, f"{login}/us?ca={certificate}") for name in ("Ana", "Ben")]
    assert "hörse" not in await run(ana, broker_command, "password", login, typed=secret)
    await run(ben, broker_command, "password", login, typed=f"\ufeff{secret}\r\n")
    with patience():
        await start(*hubs)
        drill = await ana.json("drill", "live", "Ben", "--count=1", "--policy=infrastructure")
    assert (drill["delivered"], drill["airtime_s"]) == (1, 0)
    files = [path for path in ana.home.path.iterdir() if path.is_file()]
    assert [path for path in files if secret.encode() in path.read_bytes()] == [ana.home.secrets]
    await run(ana, broker_command, "password", login, "--forget")
    assert login not in read_secrets(ana.home)


@pytest.mark.parametrize("typed", [b"", b"two\nlines", b"\xff", b"x" * 9000], ids=range(4))
async def test_an_unusable_password_is_refused(stage, typed):
    with pytest.raises(Refusal, match="password"):
        await run(stage.make("Ana"), broker_command, "password", "mqtt://me@host", typed=typed)


async def test_hubs_on_a_lan_pass_mail_both_ways_across_a_crash(stage, patience):
    url = f"lan://127.0.0.1:{free_port()}"
    shed, phone = stage.make("Shed", f"{url}?listen"), stage.make("Phone", url)
    long_text = random.Random(1).randbytes(8000).hex()
    with patience():
        await start(shed, phone)
        await phone.reaches(await phone.send("Shed", long_text), "delivered")
        for absent, present in ((phone, shed), (shed, phone)):
            await absent.kill()
            message = await present.send(absent.name, "while you were out")
            await absent.start()
            await present.reaches(message, "delivered")
    assert await shed.texts() == [long_text, "while you were out"]
    assert await phone.texts() == ["while you were out"]


async def test_one_stick_serves_a_round_of_hubs_even_where_no_daemon_runs(
    stage, patience, tmp_path
):
    stick = tmp_path / "mail.txt"
    ana, ben, cy = hubs = [stage.make(name) for name in ("Ana", "Ben", "Cy")]
    with patience():
        await start(*hubs)
    sent = [(ana, await ana.send("Cy", "from Ana")), (ben, await ben.send("Ana", "from Ben"))]
    await cy.kill()
    await carry(ana, "export", stick)
    assert (await carry(ben, "export", stick))["kept"] == 1
    for hub in (cy, ana, ben):
        await carry(hub, "import", stick)
        await carry(hub, "export", stick)
    await cy.start()
    assert [await hub.texts() for hub in hubs] == [["from Ben"], [], ["from Ana"]]
    assert [await hub.state(message) for hub, message in sent] == ["delivered"] * 2


async def test_a_large_damaged_file_gives_up_what_is_whole_and_names_the_rest(
    stage, patience, tmp_path
):
    stick, draw = tmp_path / "mail.txt", random.Random(1).randbytes
    ana, ben = stage.make("Ana"), stage.make("Ben")
    with patience():
        await start(ana, ben)
    texts = [draw(8000).hex() for _ in range(70)]
    for text in texts:
        await ana.send("Ben", text)
    await carry(ana, "export", stick)
    lines = stick.read_bytes().splitlines(keepends=True)
    lines[2] = lines[2][:100] + bytes(512) + lines[2][612:]
    stick.write_bytes(b"".join(lines[:-2]))
    assert stick.stat().st_size > 1 << 20
    assert "items 2, 69-70 of 70 from Ana" in await run(ben, courier, "import", stick)
    assert await ben.texts() == [texts[0], *texts[2:68]]
    await carry(ana, "export", stick)
    done = await carry(ben, "import", stick)
    assert (done["received"], done["lost"], await ben.texts()) == (3, [], texts)


async def test_a_strangers_mail_is_named_and_opens_once_their_card_is_added(stage, tmp_path):
    ana, ben, stick = stage.make("Ana"), stage.make("Ben"), tmp_path / "mail.txt"
    ana_card, ben_card = (node.call_offline(hub.home, "contact.card", {}) for hub in (ana, ben))
    await ana.start()
    await ana.call("contact.add", card=ben_card["card"])
    await ana.send("Ben", "you do not know me yet")
    await carry(ana, "export", stick)
    assert "from no contact: 1" in await run(ben, courier, "import", stick)
    node.call_offline(ben.home, "contact.add", {"card": ana_card["card"]})
    again = await carry(ben, "import", stick)
    assert (again["received"], again["unopened"]) == (1, 0)


async def test_an_export_never_overwrites_another_kind_of_file(stage, tmp_path):
    (diary := tmp_path / "diary.txt").write_text("Dear diary")
    for path in (diary, tmp_path):
        with pytest.raises(Refusal, match="is not a"):
            await carry(stage.make(path.name[:5]), "export", path)
    assert diary.read_text() == "Dear diary"
