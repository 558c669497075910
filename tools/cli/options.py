"""Values as people type them on the command line."""

import sys
from functools import partial
from pathlib import Path

import click

from ...daemon.kernel.words.durations import parse_duration
from ...providers.contract.errors import Refusal
from .output import plain

_MAX_PIPED = 1 << 16

output_option = click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="The file to write."
)
yes_option = partial(click.option, "--yes", "-y", is_flag=True)
members_argument = partial(click.argument, nargs=-1, required=True, metavar="MEMBERS...")


def confirm(question: str, purpose: str, yes: bool) -> None:
    """Asks at a terminal. Anywhere else, or with --json, it takes --yes."""
    if yes:
        return
    if click.get_current_context().params["as_json"] or not sys.stdin.isatty():
        raise Refusal("not_confirmed", f"nothing was changed; {purpose}, add --yes")
    click.confirm(plain(question), abort=True)


def seconds(_ctx: object, _option: object, text: str | None) -> float | None:
    try:
        return None if text is None else parse_duration(text)
    except Refusal as refusal:
        raise click.BadParameter(str(refusal)) from None


def pairs(_ctx: object, _option: object, words: tuple[str, ...]) -> dict[str, str]:
    for word in words:
        if word.find("=") < 1:
            raise click.BadParameter(f"{word!r} is not NAME=VALUE")
    return dict(word.split("=", 1) for word in words)


def _joined(_ctx: object, _argument: object, words: tuple[str, ...]) -> str:
    return " ".join(words)


time_option = partial(click.option, callback=seconds, metavar="TIME")
pairs_option = partial(click.option, multiple=True, callback=pairs, metavar="NAME=VALUE")
pairs_argument = partial(click.argument, nargs=-1, callback=pairs, metavar="[NAME=VALUE]...")
words_argument = partial(click.argument, nargs=-1, callback=_joined)


def text_or_stdin(
    ctx: click.Context, _argument: object, typed: str | tuple[str, ...] | None
) -> str:
    """`-` reads standard input. So does no text at all, if something is piped in."""
    text = " ".join(typed) if isinstance(typed, tuple) else typed
    is_missing = typed in (None, ())
    if ctx.resilient_parsing or not (is_missing or text == "-"):
        return text or ""
    piped = b"" if is_missing and sys.stdin.isatty() else sys.stdin.buffer.read(_MAX_PIPED + 1)
    if is_missing and not piped:
        raise click.MissingParameter
    if len(piped) > _MAX_PIPED:
        raise Refusal("too_long", f"standard input has over {_MAX_PIPED} bytes; send less")
    try:
        return piped.decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n")
    except UnicodeDecodeError:
        raise Refusal("invalid_params", "standard input is not UTF-8; convert it first") from None
