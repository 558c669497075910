"""Programs on this host that can get the owner's attention.

The text may be a stranger's, so no shell ever reads it, and it goes on standard input where it can.
"""

import os
import shutil
import signal
import subprocess
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import trio

from .contract.actions import (
    Action,
    Arguments,
    Binding,
    Effect,
    ExternalAction,
    Outcome,
    Permit,
    State,
)
from .contract.errors import Failure, Refusal
from .host import on_termux, under_systemd

SHOW = "notify.show"
HOST_ALERTS = "WAYPOST_HOST_ALERTS"
"""Set to 0 in the environment, it keeps a demo's or a test's alerts off this host's screens."""
OWNER_ONLY = "`notify` is the way to alert the owner"


class Showing(Arguments):
    alert: str
    """The same each time that one alert is repeated."""
    text: str
    urgent: bool = False
    account: str = "owner"
    """Who pays for any airtime."""
    caller: str = ""
    """Who calls for help, if this is the first word of it."""


class Outlet(Action[Showing]):
    """One way to alert the owner."""

    name = SHOW
    summary = "Show an alert to the owner, once"
    in_person = True
    arguments = Showing
    reaches_person = True
    """If not, it is still tried for an urgent alert, but no caller is told that a person knows."""

    def bind(self, args: Showing) -> Binding[Showing]:
        return Binding(args, needs_owner=OWNER_ONLY)


class _Program(Outlet, ExternalAction[Showing]):
    """An outlet that runs one program for each alert."""

    effect = Effect.IDEMPOTENT
    patience_s = 20.0
    """Less than `timeout_s`, so that a hang counts as a failure and not as an unknown outcome."""
    mend: str

    @abstractmethod
    def argv(self, args: Showing) -> Sequence[str]: ...

    def text(self, args: Showing) -> str:
        return args.text

    def describe(self, args: Showing) -> str:
        return f'Alert you through {self.provider}: "{args.text}"'

    async def execute(self, permit: Permit, args: Showing) -> Outcome:
        argv = self.argv(args)
        about = {"WAYPOST_ALERT": args.alert, "WAYPOST_URGENT": str(int(args.urgent))}
        try:
            with trio.fail_after(self.patience_s):
                done = await trio.run_process(
                    argv,
                    stdin=f"{self.text(args)}\n".encode(),
                    stdout=subprocess.DEVNULL,
                    env=os.environ | about,
                    check=False,
                    start_new_session=True,
                    deliver_cancel=_kill_with_children,
                )
        except OSError as error:
            raise Refusal(
                Failure.MISSING_PROVIDER, f"{argv[0]}: {error.strerror}; {self.mend}"
            ) from None
        except trio.TooSlowError:
            raise Refusal(
                Failure.TIMEOUT, f"it took over {self.patience_s:g} s; {self.mend}"
            ) from None
        if done.returncode:
            raise Refusal("failed", f"it ended with status {done.returncode}; {self.mend}")
        return Outcome(State.PROVIDER_ACCEPTED, "it took the text")


class TermuxNotification(_Program):
    provider = "termux"
    mend = "install the Termux:API app and `pkg install termux-api`"

    def argv(self, args: Showing) -> Sequence[str]:
        loud = ["--priority", "max", "--sound", "--vibrate", "500,200,500"] if args.urgent else []
        return ["termux-notification", "--id", f"waypost-{args.alert}", "--title", "Waypost", *loud]


class OwnCommand(_Program):
    provider = "command"
    mend = "check `command` under [alerts] in config.toml, and the daemon's log"

    def __init__(self, command: str | Sequence[str]) -> None:
        """One string is for the shell; a list is a program and its arguments."""
        self._argv = ["sh", "-c", command] if isinstance(command, str) else command

    def argv(self, args: Showing) -> Sequence[str]:
        return self._argv


class DesktopNotification(_Program):
    provider = "desktop"
    mend = "check that `notify-send hello` shows on the desktop that the daemon runs in"

    def argv(self, args: Showing) -> Sequence[str]:
        """`notify-send` reads no standard input, and interprets markup and backslashes."""
        import html  # Its table of entities takes half a MiB, and most hubs have no desktop.

        body = html.escape(_printable(args.text), quote=False).replace("\\", "\\\\")
        urgency = "critical" if args.urgent else "normal"
        return ["notify-send", f"--urgency={urgency}", "--", "Waypost", body]


class _Broadcast(_Program):
    """Writes to the host's terminals, which on a hub are mostly closed or unattended."""

    reaches_person = False
    mend = "set `host = false` under [alerts] in config.toml if this host cannot do that"

    def text(self, args: Showing) -> str:
        return f"Waypost: {_printable(args.text)}"


class Terminals(_Broadcast):
    provider = "terminals"

    def argv(self, args: Showing) -> Sequence[str]:
        return ["wall"]


class Journal(_Broadcast):
    """A service may open no terminal, but journald writes to them all at this priority."""

    provider = "journal"

    def argv(self, args: Showing) -> Sequence[str]:
        return ["systemd-cat", "--identifier=waypost", "--priority=emerg"]


def reaches_person(way: Action[Any]) -> bool:
    return not isinstance(way, Outlet) or way.reaches_person


def notifiers(termux: bool | None, command: str | Sequence[str], host: bool) -> list[Outlet]:
    """The owner's command, and with `host` what this host has. `termux` overrides `host` if set."""
    host = host and os.environ.get(HOST_ALERTS) != "0"
    has_desktop = "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    wanted: list[tuple[_Program, bool]] = [
        (TermuxNotification(), host and on_termux() if termux is None else termux),
        (DesktopNotification(), host and has_desktop and not on_termux()),
        (Journal() if under_systemd() else Terminals(), host and not on_termux()),
    ]
    blank = Showing(alert="", text="")
    found = [way for way, is_on in wanted if is_on and shutil.which(way.argv(blank)[0])]
    return [*found, OwnCommand(command)] if command else [*found]


def _printable(text: str) -> str:
    """One line, with nothing that a terminal would obey."""
    return "".join(each if each.isprintable() else " " for each in text)


async def _kill_with_children(process: trio.Process) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
