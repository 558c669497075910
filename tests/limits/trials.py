"""A trial for each limit on the size or nesting of an input, by the way that the input comes."""

import json
from contextlib import aclosing, suppress
from functools import partial
from zipfile import ZIP_STORED

import trio
from starlette.requests import Request

from tests.daemon.agent.helpers import agent, b64, form, install, skill, zipped
from tests.daemon.safety.helpers import use_a_model
from tests.microapps.helpers import parse
from waypost import mesh, microapps
from waypost.daemon.agent.instances import lineage, runs, wakes, workspace
from waypost.daemon.agent.packages import archive, evaluations, manifest
from waypost.daemon.agent.packages.bundle import Bundle
from waypost.daemon.agent.packages.package import Package
from waypost.daemon.agent.sessions import offer, store
from waypost.daemon.agent.sessions import wire as session
from waypost.daemon.alerts.notify import action as notify
from waypost.daemon.kernel.callers import clients
from waypost.daemon.kernel.config import load_config
from waypost.daemon.kernel.words import toml
from waypost.daemon.mail import groups, notes, reminders
from waypost.daemon.peers import wire as peer
from waypost.daemon.people.guests import hubs, roster
from waypost.daemon.people.team import admission
from waypost.daemon.people.team import roster as team
from waypost.daemon.sensors import registry
from waypost.daemon.serve.api import calling
from waypost.daemon.serve.rpc import messages, server
from waypost.daemon.serve.web.rpc import body_of
from waypost.mesh import Identity, distress, identity
from waypost.microapps import spreadsheet
from waypost.microapps.language import syntax, values
from waypost.microapps.manifest import document
from waypost.microapps.notations import english, placed
from waypost.providers import courier
from waypost.providers.contract import texts
from waypost.providers.contract.errors import Refusal
from waypost.providers.sensors import payloads
from waypost.tools.drills import files, tables
from waypost.tools.evaluation import cases

from .trial import TRIALS, trial

__all__ = ["TRIALS"]


def words(size):
    return ("the north gate is open " * (size // 23 + 1))[: size - 1] + "."


def filled(size, head, line, tail=""):
    """Exactly `size` characters: numbered lines between a head and a tail, then blank space."""
    count = (size - len(head) - len(tail)) // len(line.format(0))
    return "".join([head, *map(line.format, range(count)), tail]).ljust(size)


def last_of(count, add):
    """For a limit on how many there may be. All but the last are added first, or all that fit."""
    with suppress(Refusal):
        for number in range(1, count):
            add(number)
    return partial(add, 0)


def action(bench, name, /, **args):
    return partial(bench.node().call, "step.run", action=name, args=args)


# Mail


@trial(mesh.MAX_BODY_BYTES, "16,?384")
def message(size, bench):
    return action(bench, "message.send", to="Ben", text=words(size))


@trial(mesh.MAX_BODY_BYTES - 2, "bytes too many")
def companion_data(size, bench):
    return action(bench, "data.send", to="Ben", type="a", data=b64(bytes(size)))


@trial(distress.MAX_DISTRESS_TEXT_BYTES, "140")
def call_for_help(size, bench):
    return action(bench, "emergency.call", text=words(size))


@trial(notes.MAX_NOTE_BYTES, "4,?096")
def note(size, bench):
    return action(bench, "note.write", text=words(size))


@trial(reminders.MAX_TEXT_BYTES, "4,?096")
def reminder(size, bench):
    return action(bench, "reminder.create", text=words(size), when="in 2 hours")


@trial(notify.MAX_TEXT_BYTES, "4,?096")
def alert(size, bench):
    return action(bench, "notify", text=words(size))


@trial(identity.MAX_NAME_BYTES, "64 bytes")
def name(size, bench):
    return partial(bench.node().call, "contact.rename", name="Ben", new_name="a" * size)


@trial(groups.MAX_MEMBERS, "100 members", far=1000)
def group(size, bench):
    node, names = bench.node(), [f"n{number}" for number in range(size)]
    cards = [str(Identity(name.encode().ljust(32)).card(name)) for name in names]
    node.do(
        lambda core: [calling.perform(core, "owner", "contact.add", {"card": c}) for c in cards]
    )
    return partial(node.call, "group.change", name="crew", add=names)


@trial(courier.MAX_FILE_BYTES, "64 MiB", far=1 << 33, heavy=True)
def courier_file(size, bench):
    path, frames = bench.folder / "mail.txt", ["QUJD" * 40] * (min(size, 64 << 20) // 201)
    courier.write_satchel(path, {"0" * courier.HUB_LETTERS: courier.Bag.of(frames)})
    with path.open("ab") as file:
        file.truncate(size)
    return partial(courier.read_satchel, path)


@trial(courier.MAX_FRAMES_A_CALL, "at most 1000")
def courier_frames_a_call(size, bench):
    frames = [b64(b"G\0" + number.to_bytes(12)) for number in range(size)]
    return partial(bench.node().call, "courier.unpack", frames=frames)


# Guests, teams, peers and sensors


def with_guest(bench):
    node = bench.node()
    node.world.handset("Gus", node)
    node.call("guest.add", name="Gus", radio="Gus")
    return node


@trial(hubs.MAX_LETTER_BYTES, "1,?000")
def letter_to_a_guest(size, bench):
    return partial(with_guest(bench).send, "Gus", words(size))


@trial(roster.MAX_GROUPS_EACH, "16 groups", far=10_000)
def groups_of_a_guest(size, bench):
    node, names = bench.node(), [f"g{number}" for number in range(size)]
    node.world.handset("Gus", node)
    return partial(node.call, "guest.add", name="Gus", radio="Gus", groups=names)


@trial(roster.MAX_GUESTS, "2,?000 guests", heavy=True)
def guests(size, bench):
    node = bench.node()

    def enrol(number):
        radio = node.world.handset(f"g{number}", node).radio
        node.call("guest.add", name=f"g{number}", radio=f"!{radio.number:08x}")

    return last_of(size, enrol)


@trial(texts.MAX_TEXT_BYTES, "200")
def post_to_a_channel(size, bench):
    return action(bench, "chat.post", channel="LongFast", text=words(size))


@trial(team.MAX_GROUPS, "32 groups", far=10_000)
def groups_of_a_team(size, bench):
    names = [f"g{number}" for number in range(size)]
    return partial(bench.node().call, "team.invite", name="Ridge", groups=names)


@trial(admission.MAX_OPEN_CODES, "32 codes")
def open_team_codes(size, bench):
    node = bench.node()
    node.call("team.invite", name="Ridge")
    return last_of(size - 1, lambda _: node.call("team.invite"))


@trial(peer.MAX_VALUE_BYTES, "shorten it to 1000")
def question_to_a_peer(size, bench):
    return action(bench, "peer.ask", to="Ben", text=words(size))


@trial(peer.MAX_ARGUMENTS, "16 arguments", far=10_000)
def arguments_to_a_peer(size, bench):
    args = {f"a{number}": "b" for number in range(size)}
    return action(bench, "peer.call", to="Ben", action="sensor.read", args=args)


@trial(registry.MAX_SENSORS, "64 sensors")
def sensors(size, bench):
    add = partial(bench.node().call, "sensor.add", source="!A1B2C3D4", field="distance")
    return last_of(size, lambda number: add(name=f"s{number}"))


@trial(payloads.MAX_PAYLOAD_BYTES, "64 KiB")
def sensor_payload(size, bench):
    return partial(payloads.pick, filled(size, "[", "[],", "1]").encode(), "0")


# Requests


def request(size):
    head = '{"jsonrpc": "2.0", "method": "hello", "params": {"a": "'
    return (head + "a" * (size - len(head) - 3) + '"}}').encode()


async def chunks(data):
    for start in range(0, len(data), 1 << 16):
        yield data[start : start + (1 << 16)]


@trial(messages.MAX_OWNER_REQUEST_BYTES, "50331648 bytes", far=256 << 20, heavy=True)
def request_on_the_socket(size, bench):
    async def receive(data):
        async for line in server._lines(chunks(data), lambda: messages.MAX_OWNER_REQUEST_BYTES):
            messages.parse_json(line)

    return partial(trio.run, receive, request(size))


@trial(messages.MAX_REQUEST_BYTES, "1048576 bytes")
def request_over_http(size, bench):
    parts = chunks(request(size))

    async def receive():
        part = await anext(parts, b"")
        return {"type": "http.request", "body": part, "more_body": bool(part)}

    async def read():
        async with aclosing(parts):
            messages.parse_json(await body_of(Request({"type": "http"}, receive)))

    return partial(trio.run, read)


@trial(messages._MAX_NESTING, "nested 64 deep", far=20_000)
def request_nesting(size, bench):
    return partial(messages.parse_json, b"[" * size + b"]" * size)


@trial(messages._MAX_VALUES, "50,000 values", far=16_000_000)
def request_values(size, bench):
    return partial(messages.parse_json, b"[" + b"[1]," * (size // 2 - 1) + b"1]")


@trial(calling.MAX_KEY_CHARS, "128 visible")
def idempotency_key(size, bench):
    return partial(bench.node().call_as, "owner", "contact.list", idempotency_key="k" * size)


@trial(clients.MAX_CLIENTS, "256", heavy=True)
def tokens(size, bench):
    new = partial(bench.node().call, "token.new", allow=["status"])
    return last_of(size, lambda number: new(name=f"t{number}"))


def opening(bench, **params):
    return partial(bench.node().call, "session.open", agent={"name": "assistant"}, **params)


def tool(number=0, description="", **properties):
    return {
        "name": f"t{number}",
        "description": description,
        "parameters": form(**properties)["schema"],
    }


@trial(session.MAX_TOOLS, "at most 128", far=10_000)
def session_tools(size, bench):
    return opening(bench, tools=[tool(number) for number in range(size)])


@trial(offer.MAX_TOOLS_BYTES - 200, "262,144 bytes")
def session_tool_bytes(size, bench):
    return opening(bench, tools=[tool(description=words(size))])


@trial(offer.MAX_SCHEMA_VALUES - 100, "8,000 values|262,144 bytes", far=20_000, heavy=True)
def session_schema_values(size, bench):
    part = {f"p{number}": {"type": "string"} for number in range(size // 32)}
    return opening(bench, tools=[tool(number, **part) for number in range(16)])


@trial(store.MAX_SESSION_BYTES - 2000, "2,097,152 bytes")
def session_history(size, bench):
    return opening(bench, messages=[{"role": "user", "content": words(size // 64 - 30)}] * 64)


@trial(store.MAX_SESSIONS, "1,000 sessions", heavy=True)
def sessions(size, bench):
    work = opening(bench)
    return last_of(size, lambda _: work())


# Apps


def app(source):
    return partial(parse, source)


@trial(document.MAX_MANIFEST_BYTES, "64 KiB")
def app_in_yaml(size, bench):
    head = "name: a\nrecords: {t: {fields: {n: text}}}\nfixtures:\n rows:\n  t:\n"
    return app(filled(size, head, "  - n: {:07}\n"))


@trial(english._MAX_CHARS, "512 KiB", far=4 << 20, heavy=True)
def app_in_english(size, bench):
    return app(filled(size, "This is the app a.\n", "# {:07}\n", "Show the metric 1."))


@trial(placed.MAX_SOURCE_CHARS, "4 MiB", heavy=True)
def app_in_blocks(size, bench):
    return app('{"block": "app", "name": "a"}'.center(size))


@trial((document.MAX_DEPTH - 3) // 2, "nested more than 16", far=5000)
def app_nesting(size, bench):
    return app("name: a\nview: " + "{group: [" * size + "{text: a}" + "]}" * size)


@trial(32, "more than 32 entries", far=3000)
def app_entries(size, bench):
    return app("name: a\nstate:\n" + "".join(f" s{number}: text?\n" for number in range(size)))


@trial(values.MAX_TEXT_CHARS, "2000 characters", far=60_000)
def expression(size, bench):
    return app(f"name: a\nview:\n metric: |-\n  '{'a' * (size - 2)}'")


@trial(syntax.MAX_DEPTH, "nested more than 20", far=1999)
def expression_nesting(size, bench):
    return app(f"name: a\nview:\n metric: {'-' * (size - 1)}1")


def importing(bench, text):
    node = bench.node()
    fields = "{item: text, kind: text?, count: number?}"
    source = f"name: a\nrecords: {{t: {{keep: 100000, key: item, fields: {fields}}}}}"
    node.call("app.install", name="a.yaml", source=source, inputs={})
    return partial(node.call, "app.import", name="a", csv=text)


@trial(spreadsheet.MAX_CSV_CHARS, "16 MiB", far=40 << 20, heavy=True)
def csv_file(size, bench):
    return importing(bench, filled(size, "item,kind\n", "{:07}," + words(1000) + "\n"))


@trial(100_000, "keeps only 100000", far=700_000, heavy=True)
def csv_rows(size, bench):
    rows = (f"{number},total,{-(number + 1)}.5\n" for number in range(size))
    return importing(bench, "item,kind,count\n" + "".join(rows))


@trial(spreadsheet.MAX_COLUMNS, "16,384 columns", far=16_000_000)
def csv_columns(size, bench):
    return importing(bench, "item" + "," * (size - 1) + "\n" + "\n".join(map(str, range(500))))


@trial(values.MAX_TEXT_CHARS, "2000 characters|field larger than", far=16_000_000)
def csv_cell(size, bench):
    return importing(bench, f"item\n{words(size)}")


@trial(microapps.fixtures._MAX_WAKES, "woke 2000 times", heavy=True)
def app_test_wakes(size, bench):
    box = microapps.Sandbox(
        parse("name: a\nstate: {s: time?}\nrules: {every: 1m, do: {set: {s: $now}}}")
    )
    box.run(microapps.Tick())
    return partial(box.wait, 60 * size)


# Agents


def importing_agent(bench, files):
    return partial(bench.node().call, "agent.import", archive=b64(zipped(files)))


@trial(archive.MAX_ARCHIVE_BYTES - 2000, "33,554,432 bytes", far=35 << 20, heavy=True)
def archive_bytes(size, bench):
    data = zipped(agent() | {"a.bin": bytes(size)}, ZIP_STORED)
    return partial(bench.node().call, "agent.import", archive=b64(data))


@trial(archive.MAX_INFLATED_BYTES - 2000, "67,108,864 bytes", far=512 << 20, heavy=True)
def archive_inflated(size, bench):
    return importing_agent(bench, agent() | {"a.bin": bytes(size)})


@trial(archive.MAX_FILES, "10,000 files", far=200_000, heavy=True)
def archive_files(size, bench):
    return importing_agent(bench, agent() | {f"{number}": "" for number in range(size - 2)})


@trial(archive.MAX_SEGMENTS, "16 parts", far=30_000)
def path_parts(size, bench):
    return importing_agent(bench, agent() | {"/".join("a" * size): ""})


@trial(archive.MAX_PATH_CHARS, "255 characters", far=60_000)
def path_length(size, bench):
    return importing_agent(bench, agent() | {"a" * size: ""})


@trial(archive.MAX_TEXT_BYTES, "1,048,576 bytes", far=60 << 20)
def prompt(size, bench):
    return importing_agent(bench, agent(prompt=words(size)))


@trial(archive.MAX_NESTING, "nested 48 deep")
def package_nesting(size, bench):
    files, nest = agent(extra="?"), "[" * (size - 1) + "]" * (size - 1)
    return importing_agent(
        bench, files | {"manifest.json": files["manifest.json"].replace('"?"', nest)}
    )


@trial(manifest.MAX_DEPENDENCIES, "at most 512", far=2000, heavy=True)
def packages_in_a_bundle(size, bench):
    others = [Package(zipped(skill(f"@farm/s{number}"))) for number in range(size - 1)]
    data = Bundle(Package(zipped(agent())), others).write()
    return partial(bench.node().call, "agent.import", archive=b64(data))


@trial(evaluations.MAX_CASES, "at most 100", far=30_000)
def evaluation_cases(size, bench):
    listed = json.dumps({"cases": [{"request": "a", "calls": []}] * size})
    return importing_agent(bench, agent() | {"evaluations.json": listed})


def on_instance(bench, operation):
    node = bench.node()
    install(node, agent())
    node.call("instance.new", agent="@farm/log", name="log")
    node.call("instance.set", instance="log", cap_bytes=workspace.MAX_CAP_BYTES)
    return partial(node.call, operation, instance="log")


@trial(workspace.MAX_CAP_BYTES, "25,165,824 bytes", far=35 << 20, heavy=True)
def workspace_bytes(size, bench):
    return partial(on_instance(bench, "instance.put"), name="a.md", content=b64(words(size)))


@trial(workspace.MAX_ENTRIES, "5,000 entries", heavy=True)
def workspace_entries(size, bench):
    put = on_instance(bench, "instance.put")
    return last_of(size, lambda number: put(name=f"{number}.md", content=b64("a")))


@trial(workspace.MAX_CHECKPOINTS, "5 checkpoints")
def checkpoints(size, bench):
    save = on_instance(bench, "instance.checkpoint")
    return last_of(size, lambda number: save(name=f"c{number}"))


@trial(lineage.MAX_TEXT_CHARS, "at most 2000")
def instruction(size, bench):
    return partial(on_instance(bench, "instance.teach"), text=words(size))


@trial(lineage.MAX_TAUGHT_CHARS, "8,000 characters")
def instructions_together(size, bench):
    teach = on_instance(bench, "instance.teach")
    return last_of(size // 500, lambda number: teach(text=f"{number:04} {words(490)}"))


@trial(wakes.MAX_WAKES, "16 wakes")
def wakes_of_an_instance(size, bench):
    add = on_instance(bench, "wake.add")
    return last_of(size, lambda number: add(on={"kind": "schedule", "cron": f"{number} 7 * * *"}))


@trial(runs.MAX_ORDER_BYTES - 1, "65,536 bytes")
def request_of_a_run(size, bench):
    node = bench.node()
    install(node, agent())
    use_a_model(node)
    return partial(node.call, "run.start", agent="@farm/log", text=words(size))


# The owner's files


@trial(toml.MAX_TOML_CHARS, "1,048,576 characters", far=64 << 20)
def config(size, bench):
    text = filled(size, 'name = "Ana"\n[http]\nnames = [\n', '"{:060}",\n', "]")
    return partial(load_config, bench.file("config.toml", text))


def drill(bench, toml="", contacts="1 CONN a b up", messages="at_s,from,to,ttl_s,text"):
    bench.file("c.txt", contacts), bench.file("m.csv", messages)
    head = 'duration_s = 60\ncontacts = "c.txt"\nmessages = "m.csv"\n'
    return partial(files.load, bench.file("drill.toml", head + toml))


@trial(toml.MAX_TOML_CHARS - 60, "1,048,576 characters", heavy=True)
def drill_file(size, bench):
    return drill(bench, filled(size, "", '[[faults]]\nat_s="{:07}"\nkind="deaf"\nnodes="a"\n'))


@trial(tables._MAX_FILE_BYTES, "33,554,432 bytes", far=128 << 20, heavy=True)
def drill_contacts(size, bench):
    return drill(bench, contacts=filled(size, "", "{:09} CONN 17 23 down\n"))


@trial(tables._MAX_FILE_BYTES, "33,554,432 bytes", far=128 << 20, heavy=True)
def drill_messages(size, bench):
    line = "{:09},a,b,3600," + words(60) + "\n"
    return drill(bench, messages=filled(size, "at_s,from,to,ttl_s,text\n", line))


@trial(files._MAX_NODES, "at most 2000", far=20_000)
def drill_nodes(size, bench):
    return drill(bench, contacts="".join(f"1 CONN 0 {number} up\n" for number in range(1, size)))


@trial(cases.MAX_FILE_BYTES, "50,000,000 bytes", far=100_000_000, heavy=True)
def evaluation_file(size, bench):
    line = '{{"request": "{:07} ' + words(500) + '", "expect": null}}\n'
    return partial(cases.read_cases, bench.file("cases.jsonl", filled(size, "", line)))
