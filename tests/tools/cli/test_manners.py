import json
import shlex
import subprocess
from functools import partial

import click
import pytest
import trio
from click.testing import CliRunner

from tests.daemon.serve.clients.helpers import Lines
from waypost.mesh import Identity
from waypost.tools.cli import main
from waypost.tools.cli.examples import EXAMPLES


@pytest.mark.parametrize("example", EXAMPLES)
def test_each_example_is_in_its_help_and_uses_real_options(example):
    words, command, path = shlex.split(example.split(" > ")[0].split(" < ")[0]), main, []
    while isinstance(command, click.Group) and words:
        path.append(words.pop(0))
        command = command.get_command(click.Context(command), path[-1])
    assert command.make_parser(click.Context(command)).parse_args(words)[1] == []
    assert f"waypost {example}" in CliRunner().invoke(main, [*path, "--help"]).output


@pytest.mark.parametrize("group", [[], ["radio"], ["app"]])
def test_a_list_of_commands_cuts_no_summary_short(group):
    listed = CliRunner().invoke(main, [*group, "--help"]).output.partition("Options:")[2]
    assert listed and "...\n" not in listed


def test_no_color_strips_styles_even_in_a_terminal(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    with main.make_context("waypost", ["demo"]) as ctx:
        ctx.invoke(main.callback, **ctx.params)
        assert click.Context(main, parent=ctx).color is False


async def test_piped_text_completion_and_following_across_a_restart(stage, patience):
    ana = stage.make("Ana")
    await ana.start()
    await ana.call("contact.add", card=str(Identity(bytes(32)).card("Maya $K", None)))

    async def cli(*words, **options):
        def invoke():
            return CliRunner().invoke(main, ["--home", str(ana.home.path), *words], **options)

        return await trio.to_thread.run_sync(invoke)

    for dash in (["-"], []):
        await cli("send", "Maya $K", *dash, input="\ufeffone\r\ntwo\r\n".encode())
    assert [each["text"] for each in await ana.call("mail.outbox")] == ["one\ntwo"] * 2
    assert (await cli("send", "Maya $K")).exit_code == 2
    assert "not UTF-8" in (await cli("send", "Maya $K", "-", input=b"\xe9")).output

    assert "_WAYPOST_COMPLETE" in (await cli("completion", "bash")).output
    typed = {"COMP_WORDS": f"waypost --home {ana.home.path} send ma", "COMP_CWORD": "4"}
    completed = await cli(env=typed | {"_WAYPOST_COMPLETE": "bash_complete"})
    assert completed.output == "plain,'Maya $K'\n"

    async def remind(text):
        args = {"when": "in 1 second", "text": text}
        await ana.call("step.run", action="reminder.create", args=args)

    with patience():
        async with trio.open_nursery() as nursery:
            command = [*ana.command, "inbox", "--follow", "--json"]
            run = partial(trio.run_process, command, stdout=subprocess.PIPE)
            lines = Lines((await nursery.start(run)).stdout)
            await remind("before")
            await lines.until("before")
            await ana.kill()
            await ana.start()
            await remind("after")
            assert [json.loads(line)["text"] for line in await lines.until("after")] == ["after"]
            nursery.cancel_scope.cancel()
