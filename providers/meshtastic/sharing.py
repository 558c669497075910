"""Sets up a team's radios: the first makes the channel, and the others take it from a link."""

from dataclasses import dataclass, field, replace

from ..contract.errors import Refusal
from . import setup_plan
from .channel_links import ChannelLink, read_link
from .configuration import Unusable
from .lora_config import LoRa
from .setup import Tell, apply, survey
from .setup_plan import Survey, Wish
from .transports import Connect
from .tuning import LABELS


@dataclass(frozen=True, slots=True)
class Request:
    """What the owner gave to `team invite` or `team join`."""

    link: str | None = field(default=None, repr=False)
    region: str | None = None
    preset: str | None = None
    is_confirmed: bool = False


@dataclass(frozen=True, slots=True)
class Shared:
    address: int | None
    link: str = field(repr=False)
    tuning: dict[str, str]
    """For the roster, whose every byte costs airtime."""
    changes: list[str]
    problems: list[str]


async def share(
    connect: Connect, channel: str, request: Request, tell: Tell = lambda _: None
) -> Shared:
    """Changes nothing unless the radio will then be usable."""
    radio = await survey(connect)
    wish = _agreed_wish(radio, channel, request)
    if changes := setup_plan.changes(radio, wish):
        radio = await apply(connect, wish, changes, tell)
    problems = setup_plan.problems(radio, wish)
    if wish.channel.casefold() != channel.casefold():
        problems.append(f'Put channel = "{wish.channel}" in config.toml, and restart the daemon.')
    own_link = setup_plan.link_for_others(radio, wish)
    assert own_link, "a radio with no region is unusable"
    return Shared(
        radio.address,
        own_link,
        {key: value for key, value in radio.tuning(wish.channel).items() if key not in LABELS},
        [each.description for each in changes],
        problems,
    )


def _agreed_wish(radio: Survey, channel: str, request: Request) -> Wish:
    """A refusal names all that is lacking at once, so that the next try is the last."""
    offer = read_link(request.link) if request.link else None
    wish = Wish(offer.settings[0].name if offer else channel, offer, request.region, request.preset)
    if radio.region_fault() and request.region is None:
        raise Refusal("needs_region", _ask_for_region(radio, wish))
    if offer and not wish.preset:
        wish = replace(wish, preset=setup_plan.preset_to_join(_outcome(radio, wish), offer))
    try:
        _outcome(radio, wish).medium()
    except Unusable as problem:
        raise Refusal("radio_blocked", str(problem)) from None
    if (costs := _costs(radio, wish)) and not request.is_confirmed:
        told = ["Nothing was changed. Run this again with --yes to do the following.", *costs]
        raise Refusal("not_confirmed", " ".join(told))
    return wish


def _outcome(radio: Survey, wish: Wish) -> Survey:
    return setup_plan.foreseen(radio, setup_plan.changes(radio, wish))


def _costs(radio: Survey, wish: Wish) -> list[str]:
    """What needs the owner's yes. A new channel and a new radio's settings harm nobody."""
    costs = _rekeying(radio, wish)
    old, new = radio.on_air, _outcome(radio, wish).on_air
    assert new is not None
    if old and old.preset != new.preset:
        whose = "the team's preset, " if wish.join else ""
        costs.append(
            f"Move the radio from {old} to {whose}{new}. It will no longer hear radios that stay "
            "behind."
        )
    theirs = _region_name(wish.join)
    if radio.region_fault() and theirs not in (None, new.region.name):
        costs.append(
            f"Set the region to {new.region.name}, though the team is on {theirs}. The two may not "
            "hear each other, and only the Meshtastic app can change a region again."
        )
    return costs


def _rekeying(radio: Survey, wish: Wish) -> list[str]:
    if radio.find_channel(wish.channel) is None:
        return []
    changes = setup_plan.changes(radio, wish)
    return [each.description for each in changes if each.message.HasField("set_channel")]


def _ask_for_region(radio: Survey, wish: Wish) -> str:
    """The law goes by where the radio is, which only its owner knows."""
    is_unset = radio.lora is None or radio.lora.region == LoRa.UNSET
    cause = "has no region" if is_unset else "cannot use its region (`waypost doctor` says why)"
    told = [f"The radio {cause}, so nothing was changed."]
    if (theirs := _region_name(wish.join)) is None:
        return f"{told[0]} Run this again with --region REGION, naming the one where you are."
    command = f"waypost team join CODE --region {theirs}"
    if rekeying := _rekeying(radio, wish):
        told += ["Joining will also do this:", *rekeying]
        command += " --yes"
    told.append(f"The team is on {theirs}. If that is the region where you are, run: {command}")
    return " ".join(told)


def _region_name(link: ChannelLink | None) -> str | None:
    return link.region.name if link and link.region else None
