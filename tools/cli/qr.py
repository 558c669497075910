"""A card or a team's code as a QR picture."""

import os
import sys
from collections.abc import Callable
from typing import TypeVar

import click

F = TypeVar("F", bound=Callable[..., object])


def qr_options(command: F) -> F:
    draw = click.option("--qr", is_flag=True, help="Draw it as a QR code too.")
    save = click.option(
        "--png", type=click.Path(dir_okay=False), help="Save the QR code as a picture."
    )
    return draw(save(command))


def show_qr(text: str, draw: bool, png: str | None, secret: bool = False) -> None:
    if not (draw or png):
        return
    import segno

    # Capitals fit the QR code's denser mode, and cards and codes are read in any case.
    code = segno.make_qr(text.upper())
    if png:
        mode = 0o600 if secret else 0o666
        with open(png, "wb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            code.save(file, kind="png", scale=8)
    if draw:
        code.terminal(out=sys.stderr, compact=True)
