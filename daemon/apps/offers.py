"""Apps that are sent to other nodes, and those that other nodes offer. An offer never runs."""

from dataclasses import dataclass

from ... import microapps
from ...providers.contract.errors import Failure, Refusal
from ..core import Core
from ..kernel.authority import OWNER
from ..kernel.executor import Step
from ..kernel.record import Event
from ..kernel.words.ids import new_id
from ..mail.contacts import Standing
from ..mail.inbox import Letter
from ..mail.service import Mail
from .actions import SendPackage
from .installed import App, Installed
from .shelf import AppShelf
from .wire import AppPackage

MAX_OFFERS_EACH = 32
"""From one contact. Past it, their oldest goes."""


@dataclass(frozen=True, slots=True)
class Offer:
    id: str
    sender: str
    received_at: float
    app: App


class Offers:
    def __init__(self, core: Core, installed: Installed) -> None:
        self._record, self._executor, self._identity = core.record, core.executor, core.identity
        self._book, self._inbox = core[Mail].book, core[Mail].inbox
        self._installed = installed
        self._shelf = AppShelf(core.record, "/offers")

    def all(self) -> list[Offer]:
        return [self.get(offer_id) for offer_id in self._shelf.items]

    def get(self, typed: str) -> Offer:
        if (offer_id := typed.strip().lower()) not in self._shelf.items:
            raise Refusal("unknown_id", f"there is no offer {typed!r}; see `waypost app offers`")
        sender, _name, received_at, body = self._shelf.items[offer_id]
        package = AppPackage.open(body)
        return Offer(offer_id, sender, received_at, App(package.code, package=package))

    def __contains__(self, typed: str) -> bool:
        return typed.strip().lower() in self._shelf.items

    def drop(self, offer: Offer, kind: str) -> None:
        event = self._record.append(offer.app.stream, kind, OWNER.principal, {"offer": offer.id})
        self._shelf.put({offer.id: None}, [event.seq])

    def package(self, code: microapps.App) -> AppPackage:
        return AppPackage.sign(code, self._identity)

    def share(self, app: App, to: str) -> Step:
        self.check_signer(app)
        addressee, package = self._book.resolve(to), app.package or self.package(app.code)
        args = {"app": app.name, "to": addressee.label, "keys": addressee.keys}
        return self._executor.submit(OWNER, SendPackage.name, args | {"body": package.body.hex()})

    def signer(self, app: App) -> str | None:
        if app.package is None:
            return None
        if (key := app.package.signer) == self._identity.key:
            return "you"
        doubt = "" if self._book.still_trusted([key]) else " (not a contact)"
        return self._book.contacts.label(key) + doubt

    def is_revoked(self, app: App) -> bool:
        contact = self._book.contacts.get(app.package.signer) if app.package else None
        return contact is not None and contact.standing is Standing.REVOKED

    def check_signer(self, app: App) -> None:
        if app.package and self.is_revoked(app):
            who = self._book.contacts.label(app.package.signer)
            problem = f"{app.name} is signed by the revoked key of {who}; get it from someone else"
            raise Refusal(Failure.REVOKED_SIGNER, problem)

    def take(self, sender: str, body: bytes, event: Event) -> None:
        try:
            package = AppPackage.open(body)
            self.check_signer(app := App(package.code, package=package))
        except Refusal as refusal:
            self._tell(sender, f"An app was refused: {refusal}", event, event.seq)
            return
        theirs = {id_: item for id_, item in self._shelf.items.items() if item[0] == sender}
        store = self._installed.stores.get(app.name)
        if any(item[-1] == body for item in theirs.values()) or (
            store and store.app.manifest.hash == app.manifest.hash
        ):
            return
        offer_id = new_id()
        data = {"offer": offer_id, "hash": app.manifest.hash, "signer": package.signer}
        offered = self._record.append(
            app.stream, "app.offered", event.principal, data, causes=[event.seq]
        )
        outdated = [id_ for id_, item in theirs.items() if item[1] == app.name]
        gone = dict.fromkeys(outdated or list(theirs)[: 1 - MAX_OFFERS_EACH])
        self._shelf.put(gone | {offer_id: [sender, app.name, event.wall, body]}, [offered.seq])
        text = f"The app {app.name} is offered. To review it: waypost app install {offer_id}"
        self._tell(sender, text, event, offered.seq)

    def _tell(self, sender: str, text: str, arrival: Event, cause: int) -> None:
        self._inbox.add(Letter("app", text, sender, arrival.data["sequence"]), cause)
