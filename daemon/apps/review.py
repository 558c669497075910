"""The stages that an app passes before anything is granted. None of them has an effect."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ... import microapps
from ...microapps import Authority, Claim, Diff
from ...microapps.wording import Fault, dotted, listed
from ...providers.contract.actions import ExternalAction
from ...providers.contract.errors import Failure, Refusal
from ..core import Core
from ..kernel.authority.reserved import barred
from ..kernel.slices import Slices, outside
from ..mail.outbox import PROVIDER as MESH
from ..mail.service import Mail
from ..sensors.definition import sensor_key
from .actions import SendEdits
from .installed import App, Installed, local_time
from .offers import Offers


@dataclass(frozen=True, slots=True)
class Review:
    app: App
    replaces: App | None
    diff: Diff
    providers: Mapping[str, Sequence[str]]
    """Each action's present providers. One that is added later is not granted."""


class Reviewer:
    """Checks an app against this node, binds its inputs, and compares it with what it replaces."""

    def __init__(self, core: Core, installed: Installed, offers: Offers) -> None:
        self._clock, self._catalogue = core.clock, core.executor.catalogue
        self._book, self._installed, self._offers = core[Mail].book, installed, offers

    def providers(self) -> microapps.Providers:
        usable = [each for each in self._catalogue.each_action() if each.name != SendEdits.name]
        return microapps.Providers(
            {action.name: action.arguments.model_json_schema for action in usable},
            {name: query.fields for name, query in self._catalogue.queries.items()},
        )

    def validate(self, source: str, origin: str) -> App:
        return App(microapps.load(source, origin, self.providers()), source=source)

    def review(self, app: App, typed: Mapping[str, str] | None) -> Slices[Review]:
        """An upgrade keeps the inputs that are not given. With `typed` None, they may stay open."""
        self._check_policy(app)
        yield from outside(microapps.preview, app.code)
        store = self._installed.stores.get(app.name)
        old = store.app if store else None
        if typed is not None:
            app = self._bind(app, self._carried_over(old, app, typed) | dict(typed))
        elif old:
            with suppress(Refusal):
                app = self._bind(app, self._carried_over(old, app, {}))
        # Open inputs beside settled ones would look like a change of authority.
        is_settled = app.inputs or typed is not None
        before = self.authority(old if is_settled else App(old.code)) if old else None
        providers = {
            u.action: [*self._catalogue.providers(u.action)] for u in app.authority.actions
        }
        return Review(app, old, microapps.diff(before, self.authority(app)), providers)

    def authority(self, app: App) -> Authority:
        """With what only this node knows: who is in each group, and what its providers reach."""
        authority = microapps.authority(app.code, self._installed.inputs(app))
        more = *self._members(app), *self._network(authority)
        return replace(authority, claims=(*authority.claims, *more))

    def typed_inputs(self, app: App) -> dict[str, str]:
        inputs = self._installed.inputs(app)
        return {name: app.code.input_text(name, inputs) for name in inputs}

    def _carried_over(self, old: App | None, new: App, typed: Mapping[str, str]) -> dict[str, str]:
        given = {microapps.meant(key, new.manifest.inputs) for key in typed}
        kept = new.manifest.inputs.keys() - given
        return {k: text for k, text in self.typed_inputs(old).items() if k in kept} if old else {}

    def _check_policy(self, app: App) -> None:
        self._offers.check_signer(app)
        try:
            app.code.check_providers(self.providers(), {})
        except Fault as fault:
            raise Refusal(Failure.MISSING_PROVIDER, f"{dotted(fault.path)}: {fault}") from None
        for use in app.authority.actions:
            providers = self._catalogue.providers(use.action).values()
            if barred(app.actor, use.action) or any(each.in_person for each in providers):
                problem = f"{use.action} is closed to apps; take that step out of {app.name}"
                raise Refusal(Failure.DENIED_CAPABILITY, problem)

    def _bind(self, app: App, typed: Mapping[str, str]) -> App:
        def resolve(kind: str, name: str) -> str:
            return self._book.reach(name).label if kind == "contact" else sensor_key(name)

        inputs = app.code.bind(typed, resolve, self.providers(), local_time(self._clock))
        authority = microapps.authority(app.code, inputs)
        names = [name for use in authority.actions for name in use.destinations or ()]
        people = {name: self._book.reach(name) for name in names}
        for share in authority.shares:
            people[share.to] = self._book.reach(share.to)
            if not people[share.to].keys:
                problem = f"{share.to} runs no node to keep records; name a contact or their group"
                raise Refusal("no_recipient", problem)
        return replace(
            app,
            inputs=inputs,
            people={name: each.destinations for name, each in people.items()},
            groups=[name for name, each in people.items() if each.is_group],
        )

    def _members(self, app: App) -> Iterator[Claim]:
        for group in app.groups:
            members = ", ".join(sorted(map(self._book.contacts.label, app.people[group])))
            yield Claim("destination", f"Take {group!r} to mean {members}.")

    def _network(self, authority: Authority) -> list[Claim]:
        lines = []
        for use in authority.actions:
            for name, action in self._catalogue.providers(use.action).items():
                if isinstance(action, ExternalAction) or action.discloses_to:
                    seen = action.discloses_to and f", in sight of {listed(action.discloses_to)}"
                    lines.append(f"Use the network for {use.action}, through {name!r}{seen or ''}.")
                elif name == MESH or use.destinations != ():
                    lines.append(f"Use the radio and other links for {use.action}.")
        if authority.shares:
            lines.append("Use the radio and other links to share records.")
        if authority.serves_guests:
            lines.append("Use the radio to answer guests.")
        return [Claim("network", line) for line in lines or ["Use no radio or network itself."]]
