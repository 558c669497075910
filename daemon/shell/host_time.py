"""Reads Linux's clocks for the node clock."""

import ctypes
import os
import time
from functools import cache
from pathlib import Path

from ...providers.host import on_termux
from ..kernel.record import Reading

_TIME_ERROR = 5
_TIMEX_BYTES = 256  # At least sizeof(struct timex); all zero means "only read".


def read_host_time() -> Reading:
    return Reading(
        boot_id=_boot_id(),
        uptime_s=time.clock_gettime(time.CLOCK_BOOTTIME),  # Counts a phone's sleep too.
        wall=time.time(),
        # A phone keeps its date, and Android kills an app that asks the kernel about it.
        trusted=on_termux() or _kernel_is_synchronised(),
    )


def use_timezone(name: str) -> None:
    """With no name, the host's own stays."""
    if name:
        os.environ["TZ"] = name
        time.tzset()


@cache
def _boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text()


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _kernel_is_synchronised() -> bool:
    """Every NTP or GPS time daemon tells the kernel when it has set the clock."""
    return _libc().adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) not in (-1, _TIME_ERROR)
