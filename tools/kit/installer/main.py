"""The installer's command line."""

import argparse
import os
import shlex
import signal
import sys
from pathlib import Path

from . import Failure, say, switch
from .contents import Kit, Target
from .node import SERVICE_HOME, Node
from .versions import Versions


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Install or upgrade Waypost from the kit in this folder, with no network."
    )
    option = parser.add_argument
    option("--check", action="store_true", help="only check the kit's hashes")
    option("--rollback", action="store_true", help="go back to the version before")
    option("--yes", action="store_true", help="go ahead where it would stop to warn of a loss")
    option("--home", type=Path, default=_usual_home(), help="the node (%(default)s)")
    option("--prefix", type=Path, default=Path("/usr/local"), help="where it goes (%(default)s)")
    asked = parser.parse_args()
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # A dropped login must not leave the hub stopped.
    os.umask(0o022)  # The service's user runs these files.
    try:
        _obey(asked)
    except Failure as failure:
        sys.exit(f"waypost: {failure}")
    except KeyboardInterrupt:
        sys.exit("waypost: interrupted; run this again to finish")
    except PermissionError as error:
        sys.exit(f"waypost: {error}; use sudo, or give a --prefix and --home of your own")
    except OSError as error:
        sys.exit(f"waypost: {error}; mend that, and run this again")


def _obey(asked: argparse.Namespace) -> None:
    folder, prefix = Path(sys.argv[0]).resolve().parent, asked.prefix.resolve()
    if asked.check:
        kit = Kit.verified(folder)
        say(f"{kit.name} is whole, and is for {kit.target}.")
        return
    node = Node.find(asked.home)
    if not node and asked.home != _usual_home():
        raise Failure(f"there is no node in {asked.home}; leave out --home for a new hub")
    if asked.rollback:
        switch.roll_back(versions := Versions(prefix), node, asked.yes)
        say(f"{versions.current} is in use again.")
    else:
        _install(Kit.verified(folder), prefix, node, asked.yes)


def _install(kit: Kit, prefix: Path, node: Node | None, agreed: bool) -> None:
    if kit.target != (here := Target.here()):
        raise Failure(f"this kit is for {kit.target}, and this hub has {here}; build one for that")
    versions = Versions(prefix)
    old = versions.current
    say(f"The kit is whole. Unpacking {kit.name}.")
    new = versions.unpack(kit)
    if old and (lost := old.extras - new.extras) and not agreed:
        flags = " and ".join(sorted(lost))
        raise Failure(f"{old} was built with {flags}; build this kit so too, or add --yes")
    if new == old:
        versions.use(new)  # The last run may have ended before it linked the command.
    if node:
        switch.upgrade(versions, node, new, agreed)
    elif new != old:
        versions.advance(new)
    versions.prune()
    say(f"{new} is in use, as {prefix / 'bin' / 'waypost'}.")
    if not node:
        say("There is no node yet. Make one: waypost init --name NAME --radio URL")
    if kit.model:
        say(f"To use the kit's model: waypost model pull {shlex.quote(str(kit.model))}")


def _usual_home() -> Path:
    if SERVICE_HOME.exists():
        return SERVICE_HOME
    own = f"~{os.environ.get('SUDO_USER', '')}/.waypost"
    return Path(os.environ.get("WAYPOST_HOME", own)).expanduser()
