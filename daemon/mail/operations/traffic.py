"""The mesh as this node sees it just now: who is heard, what waits, and the frames on the air."""

from collections.abc import Callable
from dataclasses import asdict, fields

from ....mesh import facts
from ....mesh.identity import address_of
from ....mesh.reports import Neighbour
from ....mesh.wire.bundle import Label, Malformed
from ....mesh.wire.frames import decode
from ....mesh.wire.items import Item
from ....providers.contract.actions import State
from ...core import Core
from ...kernel.record import Event
from ...people.service import People
from ...sensors.definition import radio_id
from ...serve.api.table import Json, SequenceNumber, operation
from ..outbox import PROVIDER, UNRECEIPTED
from ..service import Mail
from ..stored_facts import event_kind

_RECENT_EVENTS = 5000
_MAX_ROWS = 100
_ADDRESS_FIELDS = {"to", "giver", "relay", "sender"}
_SHOWN_BYTES = 4


@operation("mesh.show")
def show(core: Core) -> Json:
    """Radios in reach, own mail that waits, and others' in custody: at most 100 of each."""
    engine, now, label = core[Mail].post.engine, core.clock.now(), core[Mail].book.contacts.label
    guests = _guest_radios(core)
    return {
        "load": asdict(engine.load()),
        "neighbours": [
            {
                "name": each.key and label(each.key),
                "radio": radio_id(each.radio),
                "guest": (guest := guests.get(each.radio))
                and core[People].guests.roster.label(guest),
                "calls_itself": core[People].guests.radios.claimed_name(each.radio) or None,
                "link": each.link,
                "hops": each.hops,
                "heard_s": now - each.heard_at,
            }
            for each in _worth_showing(engine.neighbours(), guests)
        ],
        "waiting": _waiting(core),
        "custody": [
            {
                "bundle": each.bundle,
                "from": label(each.giver),
                "size_bytes": each.size_bytes,
                "urgent": each.urgent,
                "expires_in_s": each.expires_at - now,
            }
            for each in engine.holdings()[:_MAX_ROWS]
        ],
    }


def _worth_showing(heard: list[Neighbour], guests: dict[int, str]) -> list[Neighbour]:
    """In a town, strangers alone would fill the list and hide the node's own people."""
    ours_first = sorted(heard, key=lambda n: not (n.key or n.radio in guests))
    return sorted(ours_first[:_MAX_ROWS], key=lambda each: -each.heard_at)


def _guest_radios(core: Core) -> dict[int, str]:
    """Principals by number. Anyone can send from any number, so this is a hint."""
    enrolled = core[People].guests.roster.enrolled()
    return {
        core[People].guests.radios.current(each.radio).number: each.principal for each in enrolled
    }


def contact_radios(core: Core) -> dict[int, str]:
    """Contacts' names, by the numbers that their cards give or that they were heard from."""
    contacts = core[Mail].book.contacts
    on_cards = {each.card.radio: each.key for each in contacts.trusted() if each.card.radio}
    heard = {each.radio: each.key for each in core[Mail].post.engine.neighbours() if each.key}
    return {number: contacts.label(key) for number, key in (on_cards | heard).items()}


def _waiting(core: Core) -> list[Json]:
    states = (*UNRECEIPTED, State.PARTIALLY_DELIVERED)
    return [
        {"id": step.id, "summary": core.executor.describe(step)} | recipient
        for step in reversed(core.executor.steps.in_states(PROVIDER, states, _MAX_ROWS))
        for recipient in core[Mail].outbox.recipients(step)
        if "tries" in recipient
    ][:_MAX_ROWS]


@operation("mesh.carriers", offline=True)
def carriers(core: Core) -> list[Json]:
    """Which relay lately took this node's mail for whom, latest first."""
    rows = core.record.rows(
        "SELECT * FROM events WHERE seq > ? AND kind = ? ORDER BY seq",
        core.record.length - _RECENT_EVENTS,
        event_kind(facts.HandedOver),
    )
    latest = {(each.data["relay"], each.data["to"]): each.at for each in map(Event.from_row, rows)}
    label = core[Mail].book.contacts.label
    return [
        {"relay": label(relay), "to": label(to), "age_s": core.clock.now() - at}
        for (relay, to), at in sorted(latest.items(), key=lambda item: -item[1])
    ]


@operation("mesh.frames")
def frames(core: Core, after: SequenceNumber = 0) -> list[Json]:
    """The latest 100 frames sent and heard, decoded as far as any listener could."""
    contacts = core[Mail].book.contacts
    # Short addresses may collide, so a name here is a hint.
    names = {address_of(each.key): contacts.label(each.key) for each in contacts.trusted()}
    names[address_of(core.identity.key)] = core.config.name
    radios = contact_radios(core)
    return [
        {
            "number": each.number,
            "age_s": core.clock.now() - each.at,
            "direction": "sent" if each.sent else "heard",
            "link": each.link,
            "radio": None if each.radio is None else radios.get(each.radio, radio_id(each.radio)),
            "size_bytes": len(each.frame),
            "items": _decoded(each.frame, lambda address: names.get(address, f"{address:04x}")),
        }
        for each in core[Mail].frame_log.frames
        if each.number > after
    ]


def _decoded(frame: bytes, name: Callable[[int], str]) -> list[Json]:
    if not frame:
        return [{"kind": "sign"}]
    items = []
    try:
        for item in decode(frame):
            items.append(_show_item(item, name))
    except Malformed:
        items.append({"kind": "unreadable"})
    return items


def _show_item(item: Item, name: Callable[[int], str]) -> Json:
    shown: Json = {"kind": type(item).__name__.lower()}
    for field in fields(item):
        match value := getattr(item, field.name):
            case Label(header=header):
                shown["bundle"] = value.ref.hex()
                shown |= {"origin": name(header.origin), "for": name(header.to)}
            case bytes():
                shown[field.name] = value[:_SHOWN_BYTES].hex()
            case tuple():
                shown[field.name] = len(value)
            case _:
                shown[field.name] = name(value) if field.name in _ADDRESS_FIELDS else value
    return shown
