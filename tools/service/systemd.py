"""Hands a node over to a user of its own, under a hardened systemd unit."""

import grp
import os
import pwd
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from string import Template

from ...daemon.kernel.home import Home
from ...daemon.serve import node
from ...providers.contract.errors import Refusal
from ...providers.files import replacing, sync
from ..kit.installer.versions import lasting

WATCHDOG_S = 180
_RADIO_GROUPS = ("dialout", "bluetooth")


def unit_text(home: Path, user: str) -> str:
    prefix, code = Path(sys.prefix), Path(__file__).resolve().parents[2]
    checkout = [] if code.is_relative_to(prefix.resolve()) else [str(code)]
    program = dict.fromkeys([str(lasting(prefix)), sys.base_prefix, *checkout])
    python = sys.executable.replace(sys.prefix, str(lasting(prefix)), 1)
    command = [python, "-m", "waypost.tools.cli", "--home", str(home), "run"]
    return Template((files("waypost.profiles") / "waypost.service").read_text()).substitute(
        command=_quoted(*command).replace("$", "$$"),
        user=user,
        watchdog_s=WATCHDOG_S,
        groups=" ".join(each.gr_name for each in grp.getgrall() if each.gr_name in _RADIO_GROUPS),
        cache=_quoted(f"XDG_CACHE_HOME={home / 'cache'}"),
        home=_quoted(str(home)),
        program=_quoted(*program),
    )


def install(home: Home, target: Path, unit: Path, user: str, admin_group: str | None) -> str:
    """Returns the group that may still use the node. Running it again only rewrites the unit."""
    if os.geteuid() != 0:
        raise Refusal(
            "not_root", f"this needs root: sudo {sys.argv[0]} --home {home.path} service install"
        )
    if not shutil.which("systemctl"):
        raise Refusal(
            "no_systemd", "this host has no systemd; start `waypost run` at boot yourself"
        )
    home.require_node()
    if home.path.resolve() != target.resolve():
        if target.exists():
            raise Refusal("node_exists", f"{target} already exists; move it away first")
        group_id = _admin_group_id(home, admin_group)
        _adopt(home, Home(target), _account(user, target).pw_uid, group_id)
    elif user != target.owner() or admin_group not in (None, target.group()):
        raise Refusal(
            "other_owner",
            f"{target} belongs to the user {target.owner()} and the group {target.group()}; give "
            "those as --user and --admin-group, or first change them with chown -R",
        )
    with replacing(unit) as file:
        os.fchmod(file.fileno(), 0o644)
        file.write(unit_text(target, user).encode())
    _run("systemctl", "daemon-reload")
    _run("systemctl", "enable", unit.name)
    os.sync()  # Or a power cut could undo the link that starts it at boot.
    _run("systemctl", "restart", unit.name)
    return target.group()


def _adopt(former: Home, home: Home, user_id: int, group_id: int) -> None:
    """Copies first and deletes last, so that a failure leaves the node where it was."""
    model = node.call_offline(former, "model.show", {})
    draft = Home(home.path.with_suffix(".new"))
    shutil.rmtree(draft.path, ignore_errors=True)
    with former.locked():
        former.socket.unlink(missing_ok=True)
        shutil.copytree(former.path, draft.path, symlinks=True)
        draft.models.mkdir(exist_ok=True)
        if model and Path(model["path"]).is_file():
            draft.keep_model(Path(model["path"]))
        _share(draft, user_id, group_id)
        os.sync()
        draft.path.rename(home.path)
        sync(home.path.parent)
        # A second copy of the key and its counters must never run.
        shutil.rmtree(former.path.resolve())
        former.path.unlink(missing_ok=True)
        former.path.symlink_to(home.path)
    if model and (kept := home.models / Path(model["path"]).name).exists():
        node.call_offline(home, "model.use", {"path": str(kept)})


def _share(home: Home, user_id: int, group_id: int) -> None:
    for path in (home.path, *home.path.rglob("*")):
        os.chown(path, user_id, group_id, follow_symlinks=False)
    # The set-group bit is what marks the group as the node's admins.
    for path, mode in ((home.path, 0o2750), (home.models, 0o2770), (home.config, 0o660)):
        path.chmod(mode)


def _admin_group_id(home: Home, name: str | None) -> int:
    if name is None:
        admin = pwd.getpwuid(home.secrets.stat().st_uid)
        name = grp.getgrgid(admin.pw_gid).gr_name
        if name != admin.pw_name:
            raise Refusal(
                "shared_group",
                f"others may be in {admin.pw_name}'s group {name}; give --admin-group",
            )
    try:
        return grp.getgrnam(name).gr_gid
    except KeyError:
        raise Refusal("unknown_group", f"this host has no group {name!r}; make it first") from None


def _account(user: str, home: Path) -> pwd.struct_passwd:
    if user not in {account.pw_name for account in pwd.getpwall()}:
        _run("useradd", "--system", "--home-dir", str(home), "--shell", "/usr/sbin/nologin", user)
    return pwd.getpwnam(user)


def _run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Refusal("failed", f"`{' '.join(command)}` failed: {' '.join(done.stderr.split())}")


def _quoted(*words: str) -> str:
    escaped = (word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") for word in words)
    return " ".join(f'"{word}"' for word in escaped)
