"""One call: checks its caller's right, runs it at most once for its key, and records who called."""

import inspect
import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import trio

from ....providers.contract.errors import Refusal
from ...alerts.needs import need_of_operation
from ...core import Core
from ...kernel.callers.repeats import KeyedCall
from ...kernel.slices import Slices, finish, outside
from ...shell.keeper import Need
from .callers import LOCAL_OWNER, Caller, identify
from .reach import Reach, reach_of
from .table import OPERATIONS, Runtime, find, in_slices

KEY = "idempotency_key"
MAX_KEY_CHARS = 128
_LONG_CHARS = 1 << 20
"""A longer parameter, such as an archive in base64, is decoded outside a turn."""


async def dispatch(runtime: Runtime, principal: str, name: str, params: Mapping[str, Any]) -> Any:
    """The one way in, for every transport."""
    if name not in OPERATIONS.added:  # Its module may take long to import.
        await trio.to_thread.run_sync(find, name)
    if inspect.iscoroutinefunction(find(name).handler):
        return await _call_async(runtime, principal, name, params)
    call, need = partial(_call, principal, name, params), need_of_operation(name, params)
    if not isinstance(key := params.get(KEY), str):
        return await runtime.slicer.run(call, need)
    # A repeat that comes between two slices waits for the first call's answer.
    async with runtime.keys_in_use.setdefault((principal, key), trio.Lock()):
        return await runtime.slicer.run(call, need)


def perform(core: Core, principal: str, name: str, params: Mapping[str, Any]) -> Any:
    """As `dispatch`, but all in the present turn. It is not for an async operation."""
    return finish(_call(principal, name, params, core))


def _call(principal: str, name: str, params: Mapping[str, Any], core: Core) -> Slices[Any]:
    """Its first effect shares a commit with `client.called`, and with the use of its key.

    A call that writes nothing is safe to repeat, and leaves no trace.
    """
    work, keyed, earlier = yield from _begin(principal, name, params, core)
    if earlier:
        return earlier[0]
    caller, slices, has_written = identify(core, principal), in_slices(work, core), False
    while True:
        first, run, results = core.record.length + 1, None, []
        try:
            identify(core, principal)  # It may have been revoked since the last slice.
            run = next(slices)
        except StopIteration as end:
            results = [end.value]
        except Refusal:
            if keyed and has_written:
                core.repeats.forget(keyed)
            raise
        if is_first_effect := not has_written and core.record.length >= first:
            has_written = True
            _note_caller(core, caller, name, first)
        if keyed and (is_first_effect or (results and has_written)):
            core.repeats.keep(keyed, *results)
        if results:
            return results[0]
        yield run


def _note_caller(core: Core, caller: Caller, name: str, effect: int) -> None:
    if caller != LOCAL_OWNER and (caller.as_owner or reach_of(name) is Reach.ALLOWED):
        principal, data = caller.principal, {"name": caller.name, "method": name}
        core.record.append(principal, "client.called", principal, data, causes=[effect])


async def _call_async(
    runtime: Runtime, principal: str, name: str, params: Mapping[str, Any]
) -> Any:
    begin = partial(_begin, principal, name, params)
    work, keyed, earlier = await runtime.slicer.run(begin, Need.NOTHING)
    if earlier:
        return earlier[0]
    if keyed is None:
        return await work(runtime)
    await runtime.turns.call(partial(_claim, keyed))
    try:
        result = await work(runtime)
    except Refusal:
        await runtime.turns.call(lambda core: core.repeats.forget(keyed))
        raise
    await runtime.turns.call(lambda core: core.repeats.keep(keyed, result))
    return result


def _begin(
    principal: str, name: str, params: Mapping[str, Any], core: Core
) -> Slices[tuple[Any, KeyedCall | None, list[Any]]]:
    """The bound handler, the call's key if it has one, and any answer that is kept under that."""
    caller, params = identify(core, principal), dict(params)
    caller.require(core, name)
    key = params.pop(KEY, None)
    bind = partial(find(name).with_arguments, params, caller)
    is_long = any(isinstance(each, str) and len(each) > _LONG_CHARS for each in params.values())
    work = (yield from outside(bind)) if is_long else bind()
    if key is None:
        return work, None, []
    if not (isinstance(key, str) and 0 < len(key) <= MAX_KEY_CHARS and key.isprintable()):
        raise Refusal("invalid_params", f"{KEY}: should be 1 to {MAX_KEY_CHARS} visible characters")
    if reach_of(name) is Reach.SOCKET:  # Some answer with a secret, which must not be recorded.
        raise Refusal("invalid_params", f"{name} takes no {KEY}; leave it out")
    keyed = KeyedCall(principal, key, json.dumps([name, params], sort_keys=True))
    return work, keyed, core.repeats.earlier(keyed)


def _claim(keyed: KeyedCall, core: Core) -> None:
    if core.repeats.earlier(keyed):
        raise Refusal("outcome_unknown", "the same call finished meanwhile; ask again")
    core.repeats.keep(keyed)
