"""Every public name, one a line: commands, flags, operations, errors, settings and the client."""

import inspect
import re
import tempfile
from fnmatch import fnmatch
from pathlib import Path

import click
import trio
from pydantic import BaseModel

from waypost.daemon.kernel.config import Config
from waypost.daemon.serve import api
from waypost.providers.contract.errors import Failure
from waypost.tools import companion
from waypost.tools.cli import main
from waypost.tools.stage import open_stage

ROOT = Path(__file__).parents[2]


def public_names():
    names = {*_commands(main, "waypost"), *_operations(), *_errors(), *_settings(Config)}
    return sorted({*names, *_client(), *_fields(trio.run(_status), "field status")})


def _operations():
    manual = (ROOT / "docs" / "interfaces.md").read_text()
    unpromised = re.findall("`(.+?)`", manual.split("and may change:")[1].split("\n\n")[0])
    for name, operation in api.OPERATIONS.items():
        if not any(fnmatch(name, pattern) for pattern in unpromised):
            yield f"operation {name}"
            yield from (f"operation {name} {each}" for each in operation.parameters.model_fields)


def _errors():
    """Each kind of failure, and each code that the daemon spells out where it refuses."""
    source = "".join(path.read_text() for path in (ROOT / "daemon").rglob("*.py"))
    return (f"error {code}" for code in (*Failure, *re.findall(r'Refusal\(\s*"(\w+)"', source)))


async def _status():
    with tempfile.TemporaryDirectory() as folder:
        async with open_stage(Path(folder)) as stage:
            [ana] = await stage.team("Ana")
            return await ana.call("status") | {"counters": {}}  # Those come as they are counted.


def _fields(value, path):
    if isinstance(value, dict):
        for name, each in value.items():
            yield f"{path}.{name}"
            yield from _fields(each, f"{path}.{name}")
    elif isinstance(value, list):
        for each in value:
            yield from _fields(each, path)


def _commands(command, path):
    yield path
    for each in command.params:
        if isinstance(each, click.Option):
            yield from (f"{path} {flag}" for flag in each.opts + each.secondary_opts)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _commands(command.get_command(context, name), f"{path} {name}")


def _settings(section, path="setting "):
    for name, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from _settings(type(field.default), f"{path}{name}.")
        else:
            yield path + name


def _client():
    for name in companion.__all__:
        yield f"python {name}"
        for member, value in vars(getattr(companion, name)).items():
            if inspect.isfunction(value) and (member == "__init__" or member[0] != "_"):
                for parameter in inspect.signature(value).parameters:
                    yield f"python {name}.{member} {parameter}"
