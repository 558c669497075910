"""Reads a file, and the host's own battery and temperature. All of it blocks."""

import stat
import subprocess
import time
from pathlib import Path

from ..host import on_termux, under_systemd
from .payloads import MAX_PAYLOAD_BYTES, as_number, pick, unreadable

SYSFS = Path("/sys/class")
# The kernel makes these files' content as it is read, so their dates mean nothing.
_LIVE_FOLDERS = ("/sys", "/proc")
# By the unit's ProtectHome= and PrivateTmp=.
_HIDDEN_FROM_SERVICE = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
# Without the Termux:API app, the command waits for ever.
_TERMUX_PATIENCE_S = 10.0


def read_file(path: Path) -> tuple[bytes, float]:
    """Its content, and how many seconds ago that was written."""
    try:
        if not stat.S_ISREG((status := path.stat()).st_mode):
            raise unreadable(f"{path} is not a plain file; name one that holds the reading")
        with path.open("rb") as file:
            content = file.read(MAX_PAYLOAD_BYTES + 1)
    except OSError as error:
        mend = "check the path and who may read it"
        if under_systemd() and any(map(path.is_relative_to, _HIDDEN_FROM_SERVICE)):
            mend = "the service cannot see that folder, so keep the file in /run or /var/lib"
        raise unreadable(f"{path}: {error.strerror}; {mend}") from None
    is_live = any(map(path.resolve().is_relative_to, _LIVE_FOLDERS))
    return content, 0.0 if is_live else max(0.0, time.time() - status.st_mtime)


def battery_percent(sysfs: Path = SYSFS) -> float:
    if on_termux():
        return _termux_battery("percentage")
    for capacity in sorted(sysfs.glob("power_supply/*/capacity")):
        scope = capacity.with_name("scope")  # A wireless mouse has a battery too.
        if not (scope.exists() and read_file(scope)[0].strip() == b"Device"):
            return _number_in(capacity)
    raise unreadable("this host reports no battery; use a radio's voltage, a file or a topic")


def temperature_c(sysfs: Path = SYSFS) -> float:
    """The processor's, or under Termux, which may not read that, the battery's."""
    if on_termux():
        return _termux_battery("temperature")
    for zone in sorted(sysfs.glob("thermal/thermal_zone*/temp")):
        return _number_in(zone) / 1000
    raise unreadable("this host reports no temperature; use a radio's, a file or a topic")


def _number_in(path: Path) -> float:
    return as_number(pick(read_file(path)[0], ""))


def _termux_battery(field: str) -> float:
    try:
        report = subprocess.check_output(
            ["termux-battery-status"], stdin=subprocess.DEVNULL, timeout=_TERMUX_PATIENCE_S
        )
    except (OSError, subprocess.SubprocessError):
        raise unreadable(
            "termux-battery-status gave no answer; install the Termux:API app and `termux-api`"
        ) from None
    return as_number(pick(report, field))
