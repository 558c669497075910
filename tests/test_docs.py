import re
import shlex
from itertools import takewhile
from pathlib import Path

import click
import pytest

from waypost.tools.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```|`[^`\n]*`(?!\]|$)", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), flags=re.M)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_in_the_manual_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_source_file_that_the_manual_names_is_there(page):
    folders = "daemon|mesh|microapps|providers|tests|tools"
    named = re.findall(rf"`((?:{folders})/[\w/.]*)`", page.read_text())
    assert [path for path in named if not (ROOT / path).exists()] == []


def is_group(word):
    """`notify` is also an action, and a word of apps' English."""
    return word != "notify" and isinstance(main.get_command(click.Context(main), word), click.Group)


def commands(text):
    """Each command's words, and whether it stands in a block, where it must be whole."""
    for block in re.findall(r"```\w*\n(.*?)```", text, flags=re.S):
        for line in re.findall(r"(?:^|[ /(])waypost (?!/)((?:.*\\\n)*.*)", block, flags=re.M):
            yield shell_words(line.replace("\\\n", " ")), True
    for span in re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.S)):
        # As in a synopsis: [--optional], MANY..., this|that.
        span = re.sub(r"[][]|\.\.\.|…|\\?\|\S+", "", " ".join(span.split()))
        if named := re.match(r"(?:sudo |\S+/)?waypost (.+)", span):
            yield shell_words(named[1]), False
        elif is_group(span.partition(" ")[0]):
            yield shell_words(span), False


def shell_words(line):
    words = shlex.split(re.sub(r" # .*", "", line))
    return list(takewhile(lambda word: word not in ("<", ">", "|", "&", "&&"), words))


def parse(command, words, whole):
    """As click would, but it opens no file and runs nothing, and capitals stand for any value."""
    context = click.Context(command, **command.context_settings)
    try:
        given, rest, _ = command.make_parser(context).parse_args(list(words))
    except click.BadOptionUsage:
        if whole or not words[-1].startswith("--"):
            raise
        parse(command, [*words, "VALUE"], whole)
        return
    if isinstance(command, click.Group) and rest:
        parse(command.resolve_command(context, rest)[1], rest[1:], whole)
        return
    if rest:
        raise click.UsageError(f"too many words: {rest}")
    for param in command.params:
        value = given.get(param.name)
        if whole and param.required and not isinstance(value, str | list | tuple):
            raise click.MissingParameter(param=param)
        if isinstance(param.type, click.Choice) and isinstance(value, str) and not value.isupper():
            param.type.convert(value, param, context)


def faults(text):
    for words, whole in commands(text):
        try:
            parse(main, words, whole)
        except click.UsageError as error:
            yield f"waypost {shlex.join(words)}: {error.format_message()}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_in_the_manual_parses(page):
    # The contributing guide adds this command, and its own test runs it.
    assert list(faults(re.sub(r"(?m)^waypost rain .*", "", page.read_text()))) == []


@pytest.mark.parametrize(
    "text",
    [
        "`waypost sned`",
        "`contact ad CARD`",
        "`sudo waypost service\ninstall --usr ana`",
        "`waypost resolve ID perhaps`",
        "`waypost trace ID twice`",
        "```sh\nwaypost init    # with no name\n```",
        "```sh\nwaypost grant note.write \\\n  --tiers 2\n```",
    ],
)
def test_a_command_that_has_drifted_is_found(text):
    assert len(list(faults(text))) == 1
