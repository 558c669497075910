"""Values as people type them on the command line."""

import click

from ...daemon.durations import parse_duration
from ...providers.contract.errors import Refusal


def seconds(_ctx: object, _option: object, text: str | None) -> float | None:
    try:
        return None if text is None else parse_duration(text)
    except Refusal as refusal:
        raise click.BadParameter(str(refusal)) from None


def pairs(_ctx: object, _option: object, words: tuple[str, ...]) -> dict[str, str]:
    for word in words:
        if "=" not in word:
            raise click.BadParameter(f"{word!r} is not NAME=VALUE")
    return dict(word.split("=", 1) for word in words)


def rate(text: str) -> dict[str, object]:
    """`20`, `20/day` or `20/6h`."""
    amount, _, span = text.partition("/")
    if not span:
        return {"amount": amount}
    return {
        "amount": amount,
        "per_s": seconds(None, None, span if span[0].isdigit() else f"1{span}"),
    }
