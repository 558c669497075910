"""An MCP server whose one tool adds a line to a file: an effect that no record can hide.

It is run by its path, and needs only the standard library.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

_HELLO = {
    "protocolVersion": "2024-11-05",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "pump", "version": "1"},
}
_TOOL = {"name": "run", "inputSchema": {"type": "object", "properties": {"text": {}}}}
# Between the effect and its answer, so that a kill can land there.
_RUNS_FOR_S = 0.05


def _reply(method: str, params: dict[str, Any], log: Path) -> dict[str, Any]:
    match method:
        case "initialize":
            return {"result": _HELLO}
        case "tools/list":
            return {"result": {"tools": [_TOOL]}}
        case "tools/call":
            with log.open("a") as lines:
                lines.write(params["arguments"]["text"] + "\n")
            time.sleep(_RUNS_FOR_S)
            return {"result": {"content": []}}
    return {"error": {"code": -32601, "message": "unknown"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = _reply(request["method"], request.get("params", {}), Path(sys.argv[1]))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
