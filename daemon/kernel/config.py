"""config.toml: what the owner may set, with its defaults."""

import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from ...mesh import Policy
from ...profiles.power import boards, hosts
from ...providers.contract.errors import Refusal
from ...providers.host import on_termux
from ...providers.links import check_url
from .words.addresses import Address
from .words.invalid import first_fault
from .words.names import tidy_name
from .words.toml import MAX_TOML_CHARS, InvalidToml, parse_toml


def _checked_by(check: Callable[[str], object]) -> AfterValidator:
    def validate(value: str) -> str:
        try:
            check(value)
        except Refusal as refusal:
            raise ValueError(str(refusal)) from None
        return value

    return AfterValidator(validate)


def _hyphenated(typed: object) -> object:
    """Takes `Direct_Only` or `direct only` for `direct-only`."""
    return "-".join(typed.lower().replace("_", " ").split()) if isinstance(typed, str) else typed


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def spelled_as_in(names: Iterable[str], typed: str) -> str | None:
    """Takes `Pi Zero 2 W` for `pi-zero-2w`."""
    return next((name for name in names if _letters(name) == _letters(typed)), None)


def _one_of(names: Callable[[], Iterable[str]]) -> AfterValidator:
    def validate(typed: str) -> str:
        if name := spelled_as_in(names(), typed):
            return name
        raise ValueError(f"should be one of {', '.join(names())}")

    return AfterValidator(validate)


def known_time_zone(typed: str) -> str:
    if not typed:
        return typed
    from zoneinfo import TZPATH, available_timezones

    is_exact = re.fullmatch(r"[A-Z][\w/+-]*", typed) and any(
        Path(folder, typed).is_file() for folder in TZPATH
    )
    if name := typed if is_exact else spelled_as_in(available_timezones(), typed):
        return name
    raise ValueError("should be a time zone that this host knows, such as Europe/Berlin")


TypedPolicy = Annotated[Policy, BeforeValidator(_hyphenated)]
Answering = Annotated[Literal["anyone", "enrolled", "nobody"], BeforeValidator(_hyphenated)]
SecondsAnHour = Annotated[float, Field(ge=0, le=3600)]
Joules = Annotated[float, Field(ge=0)]
Percent = Annotated[float, Field(ge=0, le=100)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Airtime(Section):
    """Seconds in any hour. The region's duty cycle caps their sum."""

    own: SecondsAnHour = 360
    mesh: SecondsAnHour = 120
    emergency: SecondsAnHour = 360
    each_other: SecondsAnHour = 30
    others: SecondsAnHour = 120
    strangers: SecondsAnHour = 40


class JoulesADay(Section):
    model: Joules = math.inf
    background: Joules = math.inf
    relay: Joules = math.inf
    mail: Joules = math.inf


class PauseBelow(Section):
    model: Percent = 40
    background: Percent = 30
    relay: Percent = 20
    mail: Percent = 10

    @model_validator(mode="after")
    def _mail_goes_last(self) -> Self:
        if self.mail > min(self.model, self.background, self.relay):
            raise ValueError("your own mail must pause last; lower `mail`")
        return self


class EnergyLimits(Section):
    host: Annotated[str, _one_of(hosts)] = "android" if on_termux() else "pi-4"
    board: Annotated[str, _one_of(boards)] = "heltec-v3"
    resume_margin: float = Field(default=10, ge=1, le=50)
    pause_below: PauseBelow = PauseBelow()
    joules_a_day: JoulesADay = JoulesADay()


class ModelLimits(Section):
    idle_s: float = Field(default=300, gt=0)
    timeout_s: float = Field(default=120, gt=0)


class Http(Section):
    listen: Annotated[str, _checked_by(lambda typed: typed and Address.parse(typed))] = ""
    names: list[Annotated[str, Field(pattern=r"^[\w.:-]+$")]] = []
    cert: str = ""
    key: str = ""

    @model_validator(mode="after")
    def _tls_needs_both(self) -> Self:
        if bool(self.cert) != bool(self.key):
            raise ValueError("TLS needs both `cert` and `key`")
        return self


class AlertSettings(Section):
    host: bool = True
    termux: bool | None = None
    command: str | list[Annotated[str, Field(min_length=1)]] = ""
    repeat_s: float = Field(default=120, ge=10, le=86400)
    per_hour: int = Field(default=30, ge=1, le=3600)


class RecordLimits(Section):
    max_mb: float = Field(default=1000, ge=1, le=1e6)
    archive_mb: float = Field(default=500, ge=0, le=1e6)
    model_days: float = Field(default=30, ge=1)
    activity_days: float = Field(default=90, ge=1)
    mail_days: float = Field(default=math.inf, ge=1)


class Config(Section):
    name: Annotated[str, Field(min_length=1), _checked_by(tidy_name)]
    links: list[Annotated[str, _checked_by(check_url)]] = []
    channel: str = Field(default="waypost", min_length=1)
    route_policy: TypedPolicy = Policy.TRUSTED_RELAY
    answer_guests: Answering = "anyone"
    max_tier: int = Field(default=4, ge=0, le=4)
    timezone: Annotated[str, AfterValidator(known_time_zone)] = ""
    http: Http = Http()
    airtime: Airtime = Airtime()
    energy: EnergyLimits = EnergyLimits()
    model: ModelLimits = ModelLimits()
    alerts: AlertSettings = AlertSettings()
    record: RecordLimits = RecordLimits()


def new_config(name: str, links: Sequence[str], listen: str = "") -> str:
    return f"""\
# Restart `waypost run` after a change. The commented values are the defaults.
name = {json.dumps(name, ensure_ascii=False)}
links = {json.dumps(list(links), ensure_ascii=False)}

# The radio's private channel.
# channel = "waypost"

# Who may carry your mail: {", ".join(Policy)}.
# route_policy = "{Policy.TRUSTED_RELAY}"

# Whose direct messages count as commands: anyone, enrolled or nobody. The rest go to your inbox.
# answer_guests = "anyone"

# No grant counts for more than this tier.
# max_tier = 4

# Such as "Europe/Berlin". Empty means the host's.
# timezone = ""

[http]
# For the console and companion apps: "127.0.0.1:8080", or "0.0.0.0:8080" to let phones in.
{"" if listen else "# "}listen = "{listen}"
# Host names that it may be called by, beside this host's own.
# names = []
# PEM files, which turn on TLS. Without it, others on the network can read all and act as you.
# cert = ""
# key = ""

[airtime]
# Seconds in any hour, for your own mail, receipts and other housekeeping, and calls for help.
# own = {Airtime().own}
# mesh = {Airtime().mesh}
# emergency = {Airtime().emergency}
# For each guest, peer or companion app with no limit in its grant, and for all of them together.
# each_other = {Airtime().each_other}
# others = {Airtime().others}
# The part of that for all radios that are not enrolled as guests.
# strangers = {Airtime().strangers}

[energy]
# For estimates. Hosts: {", ".join(hosts())}.
# Boards: {", ".join(boards())}.
# host = "{EnergyLimits().host}"
# board = "{EnergyLimits().board}"
# Paused work resumes once the battery is this many points higher.
# resume_margin = {EnergyLimits().resume_margin}

[energy.pause_below]
# Percent of the battery. Name its sensor with `waypost sensor add --battery`.
{_commented(PauseBelow())}

[energy.joules_a_day]
# Beyond the idle draw. A watt-hour is 3600 J.
{_commented(JoulesADay())}

[alerts]
# Besides the inbox and `waypost notify radio`: whatever this host has, such as Android's or a
# desktop's notifications, and a shell command that gets each alert's text on standard input.
# host = true
# command = ""
# Seconds until an urgent alert is first repeated, and how many of each kind may go out in an hour.
# repeat_s = {AlertSettings().repeat_s}
# per_hour = {AlertSettings().per_hour}

[model]
# Seconds until an unused model is unloaded, and until a slow one is stopped.
# idle_s = {ModelLimits().idle_s}
# timeout_s = {ModelLimits().timeout_s}

[record]
# Past max_mb the oldest events move to the archive, and past archive_mb the oldest of those go.
# After these days are erased: what the agent was asked and did, other activity, and your own mail.
{_commented(RecordLimits())}
"""


def _commented(defaults: Section) -> str:
    return "\n".join(f"# {name} = {value}" for name, value in defaults)


def load_config(path: Path) -> Config:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TOML_CHARS + 1)
    except UnicodeDecodeError:
        raise Refusal("invalid_config", f"{path} is not UTF-8; save it as that") from None
    try:
        return Config.model_validate(_lowered(parse_toml(text)))
    except ValidationError as error:
        line = _line_of(text, error.errors()[0]["loc"])
        raise Refusal("invalid_config", f"{path}, line {line}: {first_fault(error)}") from None
    except InvalidToml as error:
        raise Refusal("invalid_config", f"{path}, line {error.line}: {error}") from None
    except ValueError as error:
        raise Refusal("invalid_config", f"{path} is not valid TOML: {error}") from None


def _lowered(table: dict[str, Any]) -> dict[str, Any]:
    lowered = {
        key.lower(): _lowered(value) if isinstance(value, dict) else value
        for key, value in table.items()
    }
    if len(lowered) < len(table):
        raise ValueError("a key is given twice, in different letter case")
    return lowered


def _line_of(text: str, location: Sequence[str | int]) -> int:
    """tomllib keeps no positions, so follow the keys down the text."""
    offset = 0
    for key in location:
        pattern = re.compile(
            rf"""^[^#\n]*?(?<![\w-]){re.escape(str(key))}["']?\s*[=.\]]""", re.I | re.M
        )
        if isinstance(key, str) and (found := pattern.search(text, offset)):
            offset = found.start()
    return text.count("\n", 0, offset) + 1
