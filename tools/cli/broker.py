"""What an MQTT broker needs that must stay out of config.toml."""

from typing import Any

import click

from ...providers.contract.errors import Refusal
from ...providers.mqtt.broker import Broker
from .output import reports, say
from .secrets import keep_secret


@click.group()
def broker() -> None:
    """Keep the password for an MQTT broker."""


def _show(done: dict[str, Any]) -> None:
    verb = "Stored" if done["stored"] else "Forgot"
    say(f"{verb} the password for {done['login']}. Restart the daemon for it to take effect.")


@broker.command()
@click.argument("url")
@click.option("--forget", is_flag=True, help="Remove the password instead.")
@reports(_show)
def password(url: str, forget: bool) -> object:
    """Read the password for URL, such as mqtts://USER@HOST, from standard input."""
    login = Broker.parse(url)
    if not login.user:
        raise Refusal("invalid_url", "The URL names no user; write it as mqtts://USER@HOST:PORT.")
    keep_secret(login.password_name, forget)
    return {"login": login.password_name, "stored": not forget}
