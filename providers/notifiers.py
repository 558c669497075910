"""Programs on this host that can get the owner's attention.

The text may be a stranger's, so it goes on standard input and is never part of a command line.
"""

import os
import signal
import subprocess
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress

import trio

from .contract.actions import Arguments, Binding, Effect, ExternalAction, Outcome, Permit, State
from .contract.errors import Failure, Refusal

SHOW = "notify.show"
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


class _Program(ExternalAction[Showing]):
    name = SHOW
    summary = "Show an alert to the owner, once"
    effect = Effect.IDEMPOTENT
    in_person = True
    arguments = Showing
    patience_s = 20.0
    """Less than `timeout_s`, so that a hang is a plain failure and no question for the owner."""
    mend: str

    @abstractmethod
    def argv(self, args: Showing) -> Sequence[str]: ...

    def bind(self, args: Showing) -> Binding[Showing]:
        return Binding(args, needs_owner=OWNER_ONLY)

    def describe(self, args: Showing) -> str:
        return f'Alert you through {self.provider}: "{args.text}"'

    async def execute(self, permit: Permit, args: Showing) -> Outcome:
        argv = self.argv(args)
        about = {"WAYPOST_ALERT": args.alert, "WAYPOST_URGENT": str(int(args.urgent))}
        try:
            with trio.fail_after(self.patience_s):
                done = await trio.run_process(
                    argv,
                    stdin=f"{args.text}\n".encode(),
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


def notifiers(termux: bool, command: str | Sequence[str]) -> list[ExternalAction[Showing]]:
    chosen: list[ExternalAction[Showing]] = [TermuxNotification()] if termux else []
    return [*chosen, OwnCommand(command)] if command else chosen


async def _kill_with_children(process: trio.Process) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
