"""Whether an alert can reach a person, for all who must say so if it cannot."""

from ....providers.notifiers import notifiers, reaches_person
from ...core import Core
from ...people.service import People
from ..service import Alerting


def ways(core: Core) -> dict[str, bool]:
    """Each way to alert, and whether it is likely to reach a person. It needs no daemon."""
    settings = core.config.alerts
    of_host = notifiers(settings.termux, settings.command, settings.host)
    outlets = *core[Alerting].notifier.rounds.outlets(), *of_host
    return {each.provider: reaches_person(each) for each in outlets}


def unreached(core: Core) -> str | None:
    """The warning, if a guest is enrolled and no way is likely to reach a person."""
    found = ways(core)
    if any(found.values()) or not core[People].guests.roster.enrolled():
        return None
    return (
        "A guest's call for help would alert NOBODY at this hub: it would only go to "
        f"{' and '.join(f'the {way}' for way in ['inbox', *found])}. Choose your radio with "
        "`waypost notify radio NAME`, or set `command` under [alerts] in config.toml."
    )
