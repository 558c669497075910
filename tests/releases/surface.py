"""The names that programs may rely on, one a line: those that exist, and the manual shows."""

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
FOR_CONTRIBUTORS = {"architecture.md", "contributing.md", "figures.md"}


def existing_names():
    status = _fields(trio.run(_status), "field status")
    names = [_commands(main, "waypost"), _operations(), _errors(), _settings(Config), _client()]
    return {*status}.union(*names)


def shown_in_manual(names, root=ROOT):
    """Generously: a name counts if each of its words is set as code somewhere in the manual."""
    paths = [root / "README.md", *(root / "docs").glob("*.md")]
    pages = [path.read_text() for path in paths if path.name not in FOR_CONTRIBUTORS]
    code = [span for page in pages for span in re.findall(r"```.*?```|`[^`]+`", page, flags=re.S)]
    words = {word for span in code for word in re.findall(r"[\w-]+", span)}
    interfaces = (root / "docs" / "interfaces.md").read_text()
    may_change = re.findall("`(.+?)`", interfaces.split("and may change:")[1].split("\n\n")[0])

    def is_shown(name):
        kind, *rest = name.split()
        if kind == "operation":  # The manual has a table of them all.
            return not any(fnmatch(rest[0], pattern) for pattern in may_change)
        if kind == "setting":  # Users' config.toml files name them all.
            return True
        own_words = {*" ".join(rest).replace(".", " ").split()} - {"__init__"}
        return rest[:1] != ["bench"] and own_words <= words

    return sorted(filter(is_shown, names))


def _operations():
    for name, operation in api.OPERATIONS.items():
        yield f"operation {name}"
        yield from (f"operation {name} {each}" for each in operation.parameters.model_fields)


def _errors():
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
                for parameter in inspect.signature(value).parameters.keys() - {"self"}:
                    yield f"python {name}.{member} {parameter}"
