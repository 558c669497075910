"""One call by one principal: admitted, run at most once for its key, and put down to its caller."""

import inspect
import json
from collections.abc import Mapping
from functools import partial
from typing import Any

from ....providers.contract.errors import Refusal
from ...alerts.needs import need_of_operation
from ...core import Core
from ...kernel.callers.repeats import KeyedCall
from .callers import LOCAL_OWNER, identify
from .reach import Reach, reach_of
from .table import Runtime, find

KEY = "idempotency_key"
MAX_KEY_CHARS = 128


async def dispatch(runtime: Runtime, principal: str, name: str, params: Mapping[str, Any]) -> Any:
    """The one way in, for every transport."""
    if not inspect.iscoroutinefunction(find(name).handler):
        need = need_of_operation(name, params)
        return await runtime.turns.call(lambda core: perform(core, principal, name, params), need)
    work, keyed, earlier = await runtime.turns.call(partial(_begin, principal, name, params))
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


def perform(core: Core, principal: str, name: str, params: Mapping[str, Any]) -> Any:
    """A plain operation, whose effect and kept answer share one commit."""
    work, keyed, earlier = _begin(principal, name, params, core)
    if earlier:
        return earlier[0]
    caller, first = identify(core, principal), core.record.length + 1
    result = work(core)
    if core.record.length < first:  # It did nothing, so it is safe to repeat and leaves no trace.
        return result
    if caller != LOCAL_OWNER and (caller.as_owner or reach_of(name) is Reach.ALLOWED):
        data = {"name": caller.name, "method": name}
        core.record.append(principal, "client.called", principal, data, causes=[first])
    if keyed:
        core.repeats.keep(keyed, result)
    return result


def _begin(
    principal: str, name: str, params: Mapping[str, Any], core: Core
) -> tuple[Any, KeyedCall | None, list[Any]]:
    caller, params = identify(core, principal), dict(params)
    caller.require(core, name)
    key = params.pop(KEY, None)
    work = find(name).bind(params, caller)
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
