"""What the node lost when it was last restored or salvaged, and the owner's word on that."""

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import OWNER, Switch
from ...kernel.authority.gaps import latest_recovery
from ...kernel.record.damage import Damaged
from ...serve.api import dispatch
from ...serve.api.table import Json, Runtime, operation


@operation("recovery.show", offline=True)
def show(core: Core) -> Json | None:
    """The latest restore or salvage, and whether it awaits the owner's review."""
    if (recovery := latest_recovery(core.record)) is None:
        return None
    account = core.record.one("SELECT content FROM blobs WHERE id = ?", recovery.account)
    return {
        "cause": recovery.cause,
        "loss": recovery.loss,
        "era": recovery.era,
        "age_s": core.clock.now() - recovery.at,
        "kept": recovery.kept or None,
        "in_review": Switch.REVIEW in core.gate.switches.on,
        "text": account[0].decode() if account else "",
    }


@operation("recovery.accept", offline=True)
def accept(core: Core) -> Json | None:
    """End the review: the contacts, guests, tokens and grants that stand now are meant to."""
    if Switch.REVIEW not in core.gate.switches.on:
        raise Refusal("not_in_review", "nothing awaits your review; see `waypost recovery`")
    core.gate.switches.set(Switch.REVIEW, False)
    return show(core)


@operation("recovery.restore")
async def restore(runtime: Runtime) -> None:
    """Start again from the backup that `waypost restore` has unpacked in the home."""
    from ..recovery import swap

    assert runtime.home
    swap.commit(runtime.home, swap.RESTORE)
    runtime.turns.end()


@operation("recovery.salvage")
async def salvage(runtime: Runtime) -> None:
    """Start again from what can be read of the record, if it does not verify."""
    try:
        await dispatch(runtime, OWNER.principal, "record.verify", {})
    except Damaged as damage:
        runtime.turns.end(damage.fault)
    else:
        raise Refusal("not_damaged", "the record is whole, so nothing was done")
