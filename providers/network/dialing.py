"""Connecting, and trying again."""

import os
import random
import ssl
from collections.abc import Awaitable, Callable
from typing import NoReturn

import trio

CONNECT_S = 10
# From the start of one try to the start of the next. Only a connection that lasted makes the next
# try quick again, so two clients that evict each other soon take turns slowly.
_FIRST_RETRY_S, _LAST_RETRY_S, _STEADY_S = 0.25, 20, 5

FAILURES = (OSError, trio.BrokenResourceError, trio.ClosedResourceError, trio.TooSlowError)
"""All that a network or a peer can do to a connection."""


async def dial(host: str, port: int) -> trio.SocketStream:
    with trio.fail_after(CONNECT_S):
        return await trio.open_tcp_stream(host, port)


async def keep_trying(
    attempt: Callable[[], Awaitable[object]],
    failed: Callable[[str], Awaitable[None]] = lambda cause: trio.lowlevel.checkpoint(),
) -> NoReturn:
    """Runs `attempt` again whenever it ends. `failed` is told why, in a few words."""
    pause_s = _FIRST_RETRY_S
    while True:
        tried_at = trio.current_time()
        try:
            await attempt()
        except* FAILURES as failure:
            await failed(cause_of(failure))
        if trio.current_time() - tried_at > _STEADY_S:
            pause_s, tried_at = _FIRST_RETRY_S, trio.current_time()
        # Everyone who lost the same server must not come back in the same instant.
        await trio.sleep_until(tried_at + pause_s * random.uniform(0.5, 1))
        pause_s = min(pause_s * 1.5, _LAST_RETRY_S)


def cause_of(error: BaseException) -> str:
    """Trio hangs the particular failure on a general one."""
    match error:
        case BaseExceptionGroup():
            return cause_of(error.exceptions[0])
        case trio.TooSlowError() | trio.ClosedResourceError():
            return "no answer"
        case BaseException(__cause__=BaseException() as particular):
            return cause_of(particular)
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message.rstrip('.')})"
        case ssl.SSLError():
            return f"TLS failed ({error.reason})"
        case OSError(errno=int(number)) if number > 0:
            return os.strerror(number).lower()
        case OSError(strerror=str(text)):
            return text.lower()
    return str(error)
