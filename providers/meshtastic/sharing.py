"""Puts a team's radios on one channel: the first makes it, and the others take it from a link."""

from dataclasses import dataclass, field

from ..contract.errors import Refusal
from . import setup_plan
from .channel_links import read_link
from .configuration import Unusable
from .setup import Tell, apply, survey
from .transports import Connect
from .tuning import LABELS


@dataclass(frozen=True, slots=True)
class Shared:
    address: int | None
    link: str = field(repr=False)
    tuning: dict[str, str]
    """For the roster, whose every byte costs airtime."""
    changes: list[str]
    problems: list[str]


async def share(
    connect: Connect, channel: str, link: str | None, may_rekey: bool, tell: Tell = lambda _: None
) -> Shared:
    """Adding a channel harms nobody, but a new key for one cuts off its other users."""
    radio = await survey(connect)
    try:
        radio.medium()
    except Unusable as problem:
        raise Refusal("radio_blocked", str(problem)) from None
    offer = read_link(link) if link else None
    wish = setup_plan.Wish(offer.settings[0].name if offer else channel, offer)
    if changes := setup_plan.changes(radio, wish):
        for change in changes:
            is_rekeying = (
                change.message.HasField("set_channel")
                and radio.find_channel(wish.channel) is not None
            )
            if is_rekeying and not may_rekey:
                raise Refusal("not_confirmed", f"{change.description} To go ahead, add --yes.")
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
