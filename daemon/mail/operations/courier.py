"""Frames to and from a courier's file. The caller has the file; the daemon may not reach it."""

from base64 import b64decode, b64encode
from collections import Counter
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from ....mesh import facts
from ....providers.courier import HUB_LETTERS, MAX_FRAMES_A_CALL
from ...core import Core
from ...kernel.slices import Slices, batches
from ...serve.api.table import Json, operation
from ..service import Mail


@operation("courier.hubs", offline=True)
def hubs(core: Core) -> Json:
    """How a courier's file names this node, and each contact."""
    contacts = core[Mail].book.contacts
    return {
        "own": core.identity.key[:HUB_LETTERS],
        "names": {each.key[:HUB_LETTERS]: contacts.label(each.key) for each in contacts},
    }


@operation("courier.pack", offline=True)
def pack(core: Core) -> list[str]:
    """In base64, every receipt that this node knows and all sealed mail that may be relayed."""
    frames = core[Mail].post.engine.pack_for_courier(core.clock.now())
    return [b64encode(frame).decode() for frame in frames]


@operation("courier.unpack", offline=True)
def unpack(
    core: Core, frames: Annotated[list[str], Field(max_length=MAX_FRAMES_A_CALL)]
) -> Slices[Json]:
    """Take in some of another node's `courier.pack`. Doing so twice changes nothing."""
    decoded = []
    for frame in frames:
        with suppress(ValueError):
            decoded.append(b64decode(frame, validate=True))
    post, unreadable = core[Mail].post, len(frames) - len(decoded)
    kinds, counted = Counter[type](), Counter[str]()
    for some in batches(decoded, 50):
        before = Counter(post.engine.counters)
        news, malformed = post.unpack(some)
        unreadable += malformed
        kinds.update(map(type, news))
        counted += Counter(post.engine.counters) - before
        yield None
    return {
        "received": kinds[facts.Received],
        "delivered": kinds[facts.Delivered],
        "carried": kinds[facts.CustodyTaken],
        "refused": counted["offers_refused"],
        "unopened": counted["unopened"],
        "unreadable": unreadable,
    }
