"""Enrolling and blocking guests."""

from base64 import b64encode
from dataclasses import replace

from ....providers.contract.errors import Refusal
from ....providers.contract.texts import StockRadio
from ...alerts.operations.unreached import unreached
from ...core import Core
from ...kernel.words.names import fold_name, tidy_name
from ...mail.operations.traffic import contact_radios
from ...mail.service import Mail
from ...serve.api.table import Json, operation
from ..guests.radios import principal_of
from ..guests.roster import Guest, Standing
from ..service import People


def _show_radio(core: Core, radio: StockRadio) -> Json:
    radios = core[People].guests.radios
    seen = radios.sighting((radio := radios.current(radio)).number)
    return {
        "radio": radios.label(radio),
        "key": b64encode(radio.key).decode(),
        "heard_s": radios.heard_s(radio.number),
        "hops": seen and seen.hops,
    }


def _show(core: Core, guest: Guest) -> Json:
    is_enrolled = guest.standing is Standing.ENROLLED
    return _show_radio(core, guest.radio) | {
        "name": core[People].guests.roster.label(guest.principal) if is_enrolled else guest.name,
        "standing": guest.standing.name.lower(),
        "groups": guest.groups,
        "waiting": core[People].guests.mailbox.count_waiting("guest = ?", guest.principal),
    }


@operation("guest.list", offline=True)
def guests(core: Core) -> list[Json]:
    """Enrolled and blocked guests, with how many letters wait for each."""
    listed = (each for each in core[People].guests.roster if each.standing is not Standing.REMOVED)
    return [_show(core, guest) for guest in sorted(listed, key=lambda each: fold_name(each.name))]


@operation("guest.radios")
def radios(core: Core) -> list[Json]:
    """The stock radios whose keys have been heard, under the names that they gave themselves."""
    roster, contacts = core[People].guests.roster, contact_radios(core)
    names = {guest.radio.key: roster.label(guest.principal) for guest in roster.enrolled()}
    return [
        _show_radio(core, radio)
        | {"name": radio.name, "short_name": radio.short_name}
        | {"contact": contacts.get(radio.number), "guest": names.get(radio.key)}
        for radio in sorted(core[People].guests.radios, key=lambda each: each.number in contacts)
    ]


@operation("guest.add")
def add(
    core: Core,
    name: str,
    radio: str | None = None,
    groups: tuple[str, ...] = (),
    replace_radio: bool = False,
) -> Json:
    """Enrol the holder of a radio's key, at every hub of the team. It also renames or unblocks."""
    roster, name = core[People].guests.roster, _free(core, name)
    found = core[People].guests.radios.resolve(radio or name, contact_radios(core))
    principal = principal_of(found.key)
    rivals = [guest for guest in roster.closest(name) if guest.principal != principal]
    if rivals and not replace_radio:
        raise Refusal(
            "name_taken", f"{name} has another radio; if this one is now theirs: --replace"
        )
    for group in groups:
        is_taken = core[Mail].book.contacts.named(group) or roster.named(group)
        if is_taken or fold_name(group) == fold_name(name):
            raise Refusal("name_taken", f"someone is called {group!r}; pick another group's name")
    former_name = roster.label(principal) if roster.is_enrolled(principal) else name
    formers = [each for each in (*rivals, roster.get(principal)) if each]
    kept = [
        group for each in formers if each.standing is Standing.ENROLLED for group in each.groups
    ]
    guest = roster.change(Guest(name, found, (*kept, *groups)))
    for rival in rivals:
        roster.change(replace(rival, standing=Standing.REMOVED))
    renamed_from = None if former_name == name else former_name
    return _show(core, guest) | {"renamed_from": renamed_from, "alerts_warning": unreached(core)}


def _free(core: Core, name: str) -> str:
    name, book = tidy_name(name), core[Mail].book
    if name.startswith("!") or {":", ",", "#"} & set(name):
        raise Refusal("invalid_name", "give the guest a name with no : , # or leading !")
    is_ours = fold_name(name) in (fold_name(core.config.name), "owner")
    if is_ours or book.contacts.named(name) or book.groups.find(name) or book.guests.members(name):
        raise Refusal("name_taken", f"a hub or group is called {name!r}; pick another name")
    return name


@operation("guest.remove", offline=True)
def remove(core: Core, name: str) -> Json:
    """Make an enrolled or blocked guest a stranger again. Their grants and waiting mail end."""
    removed = replace(_listed(core, name), standing=Standing.REMOVED)
    return _show(core, core[People].guests.roster.change(removed))


@operation("guest.block", offline=True)
def block(core: Core, name: str) -> Json:
    """Ignore the direct messages of a guest or any radio, at every hub of the team."""
    roster = core[People].guests.roster
    if _matching(core, name):
        guest = _listed(core, name)
    else:
        radio = core[People].guests.radios.resolve(name, contact_radios(core))
        guest = roster.get(principal_of(radio.key)) or Guest(radio.id, radio)
    return _show(core, roster.change(replace(guest, standing=Standing.BLOCKED)))


def _matching(core: Core, name: str) -> list[Guest]:
    roster = core[People].guests.roster
    blocked = (guest for guest in roster if guest.standing is Standing.BLOCKED)
    return roster.closest(name) or [
        guest for guest in blocked if fold_name(name) in (fold_name(guest.name), guest.radio.id)
    ]


def _listed(core: Core, name: str) -> Guest:
    found = _matching(core, name)
    if not found:
        raise Refusal("unknown_name", f"no guest is called {name!r}; see `waypost guest list`")
    if found[1:] and found[0].standing is Standing.ENROLLED:
        options = " or ".join(core[People].guests.roster.tagged(guest.principal) for guest in found)
        raise Refusal("ambiguous_name", f"{name!r} could be {options}; say which")
    return found[0]
