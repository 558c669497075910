"""The command line, on a node in virtual time."""

import json
import shlex

from click.testing import CliRunner

from waypost.daemon.serve.rpc import client
from waypost.tools.cli import main


def attach(monkeypatch, node):
    """Commands reach this node in place of the socket."""

    def call(home, method, /, **params):
        return json.loads(json.dumps(node.call(method, **params), allow_nan=False))

    monkeypatch.setattr(client, "call", call)
    return node


def waypost(line, status=0, typed=None):
    result = CliRunner().invoke(main, shlex.split(line), typed, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output
