"""Installed apps, those that are offered, and all that runs them."""

from collections.abc import Sequence

from ... import microapps
from ...providers.contract.errors import Refusal
from ..core import Core
from ..kernel.part import Actions, Chore, Service, Stage
from ..mail.service import Mail
from .actions import SendEdits, SendPackage, UseApp
from .guest_commands import GuestCommands
from .help_buttons import HelpButtons
from .installed import App, Installed, Store
from .library import is_outdated, library
from .lifecycle import Lifecycle
from .offers import Offers
from .review import Reviewer
from .runner import Runner
from .sync import Sync
from .triggers import Triggers


class Apps(Service):
    def __init__(self, core: Core) -> None:
        mail = core[Mail]
        self._grants, self._clock = core.grants, core.clock
        self.installed = installed = Installed(core.record, mail.book)
        self.offers = offers = Offers(core, installed)
        self.sync = sync = Sync(core, installed)
        self.runner = Runner(core, installed, sync)
        self.help_buttons = HelpButtons(core.executor, mail.book, installed)
        self.triggers = Triggers(core, self.runner, sync, installed, offers)
        self.reviewer = Reviewer(core, installed, offers)
        self.lifecycle = Lifecycle(core, installed, sync, self.triggers, self.runner.bulk)
        self.guest_commands = GuestCommands(core, installed, self.runner)
        self._packages, self._edits = SendPackage(core, mail), SendEdits(core, mail)
        self.receive = self._edits.reader(self.triggers.take)
        core.dates.on_going_back.append(self.runner.due.clear)

    def actions(self) -> Actions:
        return [self._packages, self._edits, UseApp()]

    def chores(self) -> Sequence[Chore]:
        return [
            Chore(Stage.REACT, each.advance, each.wake_at, is_deadline=False)
            for each in (self.triggers, self.runner.bulk)
        ]

    def get(self, name: str) -> App:
        return self.installed.store(name).app

    def find(self, name: str) -> App:
        """By an offer's id, or the name of an installed or a bundled app."""
        if name in self.offers:
            return self.offers.get(name).app
        if store := self.installed.find(name):
            return App(store.app.code, source=store.app.source, package=store.app.package)
        if (key := microapps.meant(name, library())) is None:
            mend = "see `waypost app list --library` and `waypost app offers`"
            raise Refusal("unknown_app", f"{name!r} is no file, app or offer; {mend}")
        return self.reviewer.validate(library()[key], name)

    def latest(self, name: str) -> App:
        """As `find`, but the library's version in place of an earlier one that is installed."""
        app = self.find(name)
        if name not in self.offers and is_outdated(app.manifest.hash):
            return self.reviewer.validate(library()[app.name], app.name)
        return app

    def problems(self, store: Store) -> list[str]:
        app, noted = store.app, store.note("problems")
        found = [f"it could not run {what}: {why}" for what, why in noted.items()]
        if any(grant.lapsed(self._clock.now()) for grant in self._grants.of(app.actor)):
            found.append(f"its grants have expired; renew them: waypost app install {app.name}")
        if self.offers.is_revoked(app):
            found.append("its signer's key has been revoked; replace or remove it if in doubt")
        return [*found, *self.sync.problems(store), *self.guest_commands.problems(store)]
