"""Every public name, one a line: commands, flags, operations, settings and the Python client."""

import inspect

import click
from pydantic import BaseModel

from waypost.daemon import api
from waypost.daemon.config import Config
from waypost.tools import companion
from waypost.tools.cli import main


def public_names():
    operations = (
        f"operation {name} {parameter}".strip()
        for name, operation in api.OPERATIONS.items()
        for parameter in ("", *operation.parameters.model_fields)
    )
    return sorted({*_commands(main, "waypost"), *operations, *_settings(Config), *_client()})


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
