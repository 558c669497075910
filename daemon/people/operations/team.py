"""Forming a team, and changing it."""

from dataclasses import asdict
from typing import Annotated

from pydantic import Field

from ....mesh import MAX_TTL_S, Card
from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority import DAY_S
from ...kernel.words.durations import format_duration
from ...kernel.words.names import fold_name
from ...mail.service import Mail
from ...serve.api.table import Json, Runtime, operation
from ..service import People
from ..team.code import Code
from ..team.tuning import obstacles

RadioNumber = Annotated[int, Field(gt=0, lt=1 << 32)] | None
Setting = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,16}$")]


def _own_card(core: Core, radio: int | None) -> Card:
    return core.identity.card(core.config.name, radio)


@operation("team.channel")
async def channel(
    runtime: Runtime,
    link: str | None = None,
    region: str | None = None,
    preset: str | None = None,
    is_confirmed: bool = False,
) -> Json:
    """Set the first radio up for a team, or for the one in a link, and return its link."""
    from ....providers.meshtastic.link import RadioLink
    from ....providers.meshtastic.sharing import Request, share

    name = await runtime.turns.call(lambda core: core.config.channel)
    request = Request(link, region, preset, is_confirmed)
    for radio in runtime.links.values():
        if isinstance(radio, RadioLink):
            async with radio.lent() as connect:
                return asdict(await share(connect, name, request))
    raise Refusal("no_radio", "the daemon has no radio; restart it if config.toml lists one")


@operation("team.invite", offline=True)
def invite(
    core: Core,
    name: str | None = None,
    groups: tuple[str, ...] = (),
    lifetime_s: float = DAY_S,
    radio: RadioNumber = None,
    link: Annotated[str, Field(max_length=500, pattern="^$|#")] = "",
    tuning: Annotated[dict[Setting, Setting], Field(max_length=8)] | None = None,
) -> Json:
    """Make a code, and the team too if there is none. `team.channel` gives the last three."""
    if not 60 <= lifetime_s <= MAX_TTL_S:
        longest = format_duration(MAX_TTL_S)
        raise Refusal("invalid_duration", f"a code can last from a minute to {longest}")
    people = core[People]
    if people.team.roster is None:
        people.coordinator.found(name or "team", _own_card(core, radio))
    roster = people.coordinator.roster()
    if name and fold_name(name) != fold_name(roster.name):
        raise Refusal("has_team", f"this hub is in {roster.name}; `waypost team leave` first")
    people.coordinator.retune(tuning or {})
    invitation, code = people.admission.invite(groups, int(lifetime_s), link[link.find("#") :])
    return {"id": invitation.id, "team": roster.name, "code": str(code), "expires_in_s": lifetime_s}


@operation("team.read", offline=True)
def read(core: Core, code: str) -> Json:
    """What a code holds. It is refused if this hub could not join by it."""
    core[People].admission.check(parsed := Code.parse(code))
    return {"team": parsed.roster.name, "link": parsed.channel or None}


@operation("team.join", offline=True)
def join(core: Core, code: str, radio: RadioNumber = None) -> Json:
    """Trust the cards in a code, and ask its coordinator to let this hub in."""
    core[People].admission.join(Code.parse(code), _own_card(core, radio))
    return status(core)


@operation("team.status", offline=True)
def status(core: Core) -> Json:
    """Members, groups and open codes. `state` is none, joining, member or coordinator."""
    team, admission = core[People].team, core[People].admission
    if (roster := team.roster) is None:
        return {"state": "none", "name": None, "members": [], "groups": [], "codes": []}
    names = {key: core[Mail].book.contacts.label(key) for key in roster.members}
    names[team.own_key] = core.config.name
    state = "member" if team.is_member else "joining"
    return {
        "state": "coordinator" if team.is_coordinator else state,
        "name": roster.name,
        "coordinator": names[roster.coordinator],
        "members": [
            {"name": names[key], "key": key, "note": _note(core, key)} for key in roster.members
        ],
        "groups": [
            {"name": name, "members": [names[key] for key in keys]}
            for name, keys in roster.groups.items()
        ],
        "codes": [
            {"id": each.id, "groups": each.groups, "expires_in_s": admission.left_s(each)}
            for each in admission.invitations.values()
        ],
        "problems": list(obstacles(roster, core.links)),
    }


def _note(core: Core, key: str) -> str:
    if key == core[People].team.own_key:
        return "this hub"
    if not core[Mail].book.still_trusted([key]):
        return "no longer a contact here"
    if step := core[People].coordinator.unconfirmed(key):
        return f"the latest roster is unconfirmed: waypost trace {step.id}"
    return ""


@operation("team.withdraw", offline=True)
def withdraw(core: Core, id: str | None = None) -> Json:
    """End one code, or all of them. Those who have joined stay."""
    core[People].coordinator.roster()
    return {"withdrawn": core[People].admission.withdraw(id)}


@operation("team.remove", offline=True)
def remove(core: Core, name: str) -> Json:
    """Remove a member, and withdraw every code, since they may hold one."""
    people, book = core[People], core[Mail].book
    label = book.contacts.label(key := people.coordinator.member(name))
    people.coordinator.remove(key)
    is_contact = bool(book.still_trusted([key]))
    return {"name": label, "still_contact": is_contact, "withdrawn": people.admission.withdraw()}


@operation("team.group", offline=True)
def group(core: Core, name: str, add: tuple[str, ...] = (), remove: tuple[str, ...] = ()) -> Json:
    """Change a group that the whole team shares."""
    core[People].coordinator.change_group(name, add, remove)
    return status(core)


@operation("team.leave", offline=True)
def leave(core: Core) -> Json:
    """Leave the team. If this hub coordinates it, that ends the team for everyone."""
    people = core[People]
    name, ended = people.team.current().name, people.team.is_coordinator
    people.admission.withdraw()
    (people.coordinator.disband if ended else people.team.leave)()
    return {"name": name, "ended": ended}
