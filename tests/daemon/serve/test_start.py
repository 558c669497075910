import subprocess
import sys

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
