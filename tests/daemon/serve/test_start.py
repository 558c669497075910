import re
import subprocess
import sys

from waypost.mesh import Identity
from waypost.tools.radios.packets import TEXT_PORT
from waypost.tools.stage import introduce, until

RELAY = """
import sys
from waypost.daemon.kernel.home import Home
from waypost.daemon.serve import api, node

home = Home(sys.argv[1])
node.create(home, "Relay", [])
core = node.open_core(home)
for name in ("contact.list", "mail.inbox", "step.held"):
    core.perform(api.find(name).bind({}))
core.wake_at()
print(*sys.modules)
"""


def test_a_relay_imports_nothing_that_it_does_not_use(tmp_path):
    command = [sys.executable, "-c", RELAY, tmp_path]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "waypost.daemon.mail.operations.mail" in loaded
    unused = {
        "waypost.microapps",
        "waypost.daemon.agent.operations.agent",
        "yaml",
        "jsonschema",
        "starlette",
    }
    assert not unused & loaded


async def test_a_relay_at_work_loads_no_more_of_the_agent_than_its_declaration(stage, patience):
    ana, relay = [stage.make(name, (await stage.radios.start(name)).url) for name in ("A", "R")]
    relay.command = ["env", "PYTHONVERBOSE=1", *relay.command]
    stranger = await stage.radios.start("stranger")
    with patience():
        await stage.start(ana, relay)
        await introduce(ana, relay)
        await ana.call("contact.add", card=str(Identity(bytes(32)).card("Ben")))
        stage.meet(ana, relay)
        await ana.reaches(await ana.send("Ben", "the north gate is open"), "relay_custody")
        assert (await relay.call("status"))["mail"]["relayed_bundles"] == 1
        await relay.call("doctor")
        before_help = _loaded(relay)
        stage.radios.connect("stranger", relay.name)
        stranger.send_text("help", to=stage.radios[relay.name])

        async def is_answered():
            sent = (each.packet for each in stage.radios.log)
            return any(each.to == stranger.number and each.port == TEXT_PORT for each in sent)

        await until(is_answered)
    loaded = _loaded(relay)
    assert loaded == before_help
    agent = "waypost.daemon.agent."
    of_agent = {name.removeprefix(agent) for name in loaded if name.startswith(agent)}
    assert of_agent == {"part", "views", "grants"}
    assert not {"sqlite_utils", "waypost.microapps", "html", "rich", "yaml"} & loaded


def _loaded(daemon):
    return set(re.findall(r"^import '(.+?)' #", daemon.log.read_text(), re.MULTILINE))
