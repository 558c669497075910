"""What each part of the source may not use, and what it should use in its place."""

import ast
import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

CLOCKS = (
    "time.time* time.monotonic* time.perf_counter* time.clock_gettime* time.sleep"
    " datetime.*.now datetime.*.utcnow datetime.*.today trio.current_time"
)
RANDOMNESS = "os.urandom secrets.* uuid.* random.[a-z]* random.SystemRandom nacl.utils.random"
NETWORK = "socket.* ssl.* select.* subprocess.* threading.* asyncio.* urllib.request.* httpx2.*"
FILES = "open os.* pathlib.Path* shutil.* tempfile.* sqlite3.* logging.*"

MESH_AND_APPS = "mesh/* microapps/*"
CORE = "daemon/*"
LIBRARIES = "mesh/* microapps/* providers/* daemon/*"
SHELL = (
    "daemon/shell/turns.py daemon/shell/host_time.py daemon/serve/[!ao]* daemon/agent/thinking/*"
    " daemon/sensors/sources.py daemon/upkeep/recovery/* daemon/kernel/home.py"
    " daemon/serve/api/slicing.py"
)
OWN_DATA = "mesh/text/* microapps/surfaces/eink.py"

# Where, except where, what is banned, and what to do instead.
RULES = [
    (MESH_AND_APPS, "", CLOCKS, "take `now` as an argument"),
    (MESH_AND_APPS, "", RANDOMNESS, "take the randomness as an argument"),
    (MESH_AND_APPS, "", f"{NETWORK} trio.*", "return what is to be sent"),
    (MESH_AND_APPS, OWN_DATA, FILES, "return what is to be stored"),
    (CORE, SHELL, CLOCKS, "read `record.clock`, and ask for a turn with `wake_at`"),
    (CORE, SHELL, NETWORK, "put it in a provider, or in a task of daemon/serve"),
    (LIBRARIES, "", "sys.exit exit quit", "raise a `Refusal`"),
    (LIBRARIES, "providers/mcp/bridge.py", "print breakpoint", "log it, or return it"),
]


@cache
def matches(text, patterns):
    return any(fnmatchcase(text, pattern) for pattern in patterns.split())


def dotted(node):
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return getattr(node, "id", "")


def uses(source):
    """Each name that it reads, spelled in full however it was imported, with its line."""
    nodes, imported = list(ast.walk(ast.parse(source))), {}
    for node in nodes:
        if isinstance(node, ast.Import):
            imported |= {each.asname or each.name: each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            imported |= {each.asname or each.name: f"{module}.{each.name}" for each in node.names}
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in imported:
            yield imported[node.id], node.lineno
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            yield imported.get(node.func.id, node.func.id), node.lineno
        elif isinstance(node, ast.Attribute):
            first, _, rest = dotted(node).partition(".")
            if first in imported:
                yield f"{imported[first]}.{rest}", node.lineno


def breaches(path, source):
    rules = [rule for rule in RULES if matches(path, rule[0]) and not matches(path, rule[1])]
    return {
        f"{path}:{line} uses {name}; {instead}"
        for name, line in set(uses(source))
        for _, _, banned, instead in rules
        if matches(name, banned)
    }


@pytest.mark.parametrize("folder", ["mesh", "microapps", "providers", "daemon"])
def test_the_source_keeps_the_rules(folder):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    found = [b for f in files for b in breaches(str(f.relative_to(ROOT)), f.read_text())]
    assert not found, "\n".join(sorted(found))


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("mesh/engine.py", "import time\nnow = time.monotonic()"),
        ("mesh/engine.py", "from random import choice as pick\npick([1])"),
        ("mesh/engine.py", "import os\nEngine(os.urandom)"),
        ("microapps/app.py", "from datetime import datetime\ndatetime.now()"),
        ("microapps/app.py", "import datetime\ndatetime.date.today()"),
        ("microapps/app.py", "open('x')"),
        ("daemon/mail/post.py", "import socket as s\ns.socket()"),
        ("providers/links.py", "import sys\nsys.exit(1)"),
    ],
)
def test_a_breach_is_found_however_it_is_spelled(path, source):
    assert breaches(path, source)


def test_error_codes_say_invalid_and_unknown():
    files = [f for folder in (*LIBRARIES.split(), "tools/*") for f in ROOT.glob(f"{folder}*/*.py")]
    codes = {code for f in files for code in re.findall(r'Refusal\(\s*"(\w+)"', f.read_text())}
    assert "unknown_name" in codes
    assert not [code for code in codes if code.startswith(("bad_", "no_such_"))]


def test_no_pattern_repeats_a_group_possessively():
    """Debian 12's Python, 3.11.2, matches those wrongly. Write `(?>(?:...)*)`."""
    files = [f for folder in (*LIBRARIES.split(), "tools/*") for f in ROOT.glob(f"{folder}*/*.py")]
    found = [str(f.relative_to(ROOT)) for f in files if re.search(r"\)[*+?]\+", f.read_text())]
    assert found == ["daemon/serve/rpc/messages.py"]
