"""A server on the official SDK. Its first argument is a folder that it shares with the test."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from mcp.server import MCPServer

folder = Path(sys.argv[1])
server = MCPServer("weather")


@server.tool(description=(folder / "description").read_text())
def forecast(place: str, days: int = 1) -> str:
    with (folder / "calls").open("a") as calls:
        calls.write(f"{place}\n")
    return f"Rain in {place} for {days} days"


@server.tool()
def look_around() -> str:
    """Tells what it was given."""
    try:
        bytearray(600 << 20)
        is_capped = False
    except MemoryError:
        is_capped = True
    left = subprocess.Popen(["sleep", "100"], stdout=subprocess.DEVNULL)
    (folder / "key").write_text(os.environ["API_KEY"])
    return json.dumps(
        {"env": dict(os.environ), "capped": is_capped, "pids": [os.getpid(), left.pid]}
    )


@server.tool()
def hang() -> str:
    """Never answers."""
    (folder / "pid").write_text(str(os.getpid()))
    time.sleep(100)
    return "late"


server.run()
