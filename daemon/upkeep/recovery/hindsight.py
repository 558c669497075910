"""Reads what happened after a backup, or in a lost span, from the record that is replaced."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cbor2

from ....providers.contract.actions import State
from ...core import Core
from ...kernel.authority import DAY_S, OWNER, Actor, Grant, Switch, Tier
from ...kernel.record.damage import read_damaged
from ...kernel.record.events import chain_hash
from ...kernel.record.views import FORGOTTEN
from ...mail.contacts import STANDINGS, Standing
from ...mail.service import Mail

# Spending is carried over in sums, each dated at the end of such a span.
_SPAN_S = 600
# A higher one is damaged, and its sequence numbers might not fit a letter.
_MOST_ERAS = 1 << 28
_UNTRUSTED = (Standing.REVOKED, Standing.REMOVED)


class Hindsight:
    """That record may be damaged or absent, so it is only used to take rights away."""

    def __init__(self, record: Path | None) -> None:
        self._record = record

    def era(self) -> int:
        eras = (era for (era,) in self._rows("SELECT era FROM recoveries") if isinstance(era, int))
        return max((era for era in eras if era < _MOST_ERAS), default=0)

    def clock(self) -> float:
        """Its time, from an intact event only: a leap in time would expire all that waits."""
        match self._rows("SELECT * FROM events ORDER BY seq DESC LIMIT 2"):
            case [(*last, chained), (*_, previous)] if chain_hash(previous, last) == chained:
                return float(last[1])
        return 0.0

    def charge_again(self, core: Core) -> None:
        """Carries its spending over, so that going back refills no budget and no duty cycle."""
        now = core.clock.now()
        (known,) = core.record.one("SELECT coalesce(max(at), -1) FROM spending")
        spans: dict[int, list[tuple[str, str, float]]] = {}
        for span, resource, account, amount in self._rows(
            f"""SELECT CAST(at / {_SPAN_S} AS INTEGER), resource, account, max(0, total(amount))
            FROM spending WHERE at > ? GROUP BY 1, 2, 3""",
            max(known, now - DAY_S),
        ):
            spans.setdefault(span, []).append((resource, account, amount))
        for span, charges in spans.items():
            core.ledger.settle(OWNER.principal, charges, min(now, (span + 1) * _SPAN_S))

    def withdrawals(self, core: Core) -> Iterator[tuple[str, Callable[[], object]]]:
        """What was withdrawn there and stands here, each with the way to withdraw it again."""
        for (name,) in self._rows("SELECT name FROM switches WHERE is_on"):
            if name in {Switch.HALT, Switch.SHADOW} - core.gate.switches.on:
                yield f"{name} is on", partial(core.gate.switches.set, Switch(name), True)
        for key, standing in self._rows(STANDINGS):
            contact = core[Mail].book.contacts.get(key)
            if contact and contact.standing is Standing.TRUSTED and standing in _UNTRUSTED:
                untrusted = replace(contact, standing=Standing(standing))
                yield f"{contact.name} is {standing}", partial(core[Mail].book.save, untrusted)
        for (principal,) in self._rows("SELECT principal FROM clients WHERE digest IS NULL"):
            if client := core.clients.get(principal):
                words = f"the {client.kind} {client.name} is revoked"
                yield words, partial(core.clients.revoke, client)
        yield from self._revocations(core)
        cancelled = self._rows("SELECT id FROM steps WHERE state = ?", State.CANCELLED)
        endings = {id: "is cancelled" for (id,) in cancelled}
        for id, ending in (endings | dict.fromkeys(self._erased(), "has ended")).items():
            if (step := core.executor.steps.find(str(id))) and step.started and step.under_way:
                yield f"{id} {ending}", partial(core.executor.stop, step, f"it {ending}")

    def _revocations(self, core: Core) -> Iterator[tuple[str, Callable[[], object]]]:
        revoked = {id for (id,) in self._rows("SELECT id FROM grants WHERE revoked")}
        renewed = {*self._apps_rights()}
        for grant in [each for each in core.grants if each.id in revoked]:
            if (grant.actor, grant.action, grant.tier) not in renewed:
                whose = core[Mail].book.actor_label(grant.actor)
                words = f"a grant of {grant.action} to {whose} is revoked"
                yield words, partial(_revoke, core, grant.id)

    def _apps_rights(self) -> Iterator[tuple[Actor, str, Tier]]:
        """An upgrade revokes an app's grants and gives them anew, which withdraws nothing."""
        for (data,) in self._rows("SELECT data FROM grants WHERE revoked ISNULL"):
            with suppress(cbor2.CBORError, TypeError, LookupError, ValueError, AttributeError):
                grant = Grant.from_data(cbor2.loads(data))
                if (grant.actor.via or "").startswith("app:"):
                    yield grant.actor, grant.action, grant.tier

    def _erased(self) -> Iterator[str]:
        """The streams that it erased. Each had ended, perhaps by being cancelled."""
        query = "SELECT body FROM events WHERE stream = 'record' AND kind = ?"
        for (body,) in self._rows(query, FORGOTTEN):
            with suppress(cbor2.CBORError, TypeError, LookupError):
                yield from map(str, cbor2.loads(body)[1]["streams"])

    def _rows(self, query: str, *values: object) -> list[Any]:
        return read_damaged(self._record, query, *values)[0] if self._record else []


def _revoke(core: Core, grant_id: str) -> None:
    """It may have gone already, with its token."""
    if any(grant.id == grant_id for grant in core.grants):
        core.executor.revoke(grant_id)
