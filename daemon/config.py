"""config.toml: what the owner may set, with its defaults."""

import json
import re
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..mesh import Policy
from ..providers.contract.errors import Refusal
from ..providers.links import check_url
from .invalid import first_fault
from .names import tidy_name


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


TypedPolicy = Annotated[Policy, BeforeValidator(_hyphenated)]
SecondsAnHour = Annotated[float, Field(ge=0, le=3600)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Airtime(Section):
    """Seconds in any hour. The region's duty cycle caps their sum."""

    own: SecondsAnHour = 360
    mesh: SecondsAnHour = 120
    emergency: SecondsAnHour = 360


class ModelLimits(Section):
    idle_s: float = Field(default=300, gt=0)
    timeout_s: float = Field(default=120, gt=0)


class Config(Section):
    name: Annotated[str, Field(min_length=1), _checked_by(tidy_name)]
    links: list[Annotated[str, _checked_by(check_url)]] = []
    channel: str = Field(default="waypost", min_length=1)
    route_policy: TypedPolicy = Policy.TRUSTED_RELAY
    airtime: Airtime = Airtime()
    model: ModelLimits = ModelLimits()


def new_config(name: str, links: Sequence[str]) -> str:
    return f"""\
# Restart `waypost run` after a change. The commented values are the defaults.
name = {json.dumps(name, ensure_ascii=False)}
links = {json.dumps(list(links), ensure_ascii=False)}

# The radio's private channel.
# channel = "waypost"

# Who may carry your mail: {", ".join(Policy)}.
# route_policy = "{Policy.TRUSTED_RELAY}"

[airtime]
# Seconds in any hour, for your own mail, receipts and other housekeeping, and calls for help.
# own = {Airtime().own}
# mesh = {Airtime().mesh}
# emergency = {Airtime().emergency}

[model]
# Seconds until an unused model is unloaded, and until a slow one is stopped.
# idle_s = {ModelLimits().idle_s}
# timeout_s = {ModelLimits().timeout_s}
"""


def load_config(path: Path) -> Config:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal("invalid_config", f"{path} is not UTF-8; save it as that") from None
    try:
        return Config.model_validate(_lowered(tomllib.loads(text)))
    except ValidationError as error:
        line = _line_of(text, error.errors()[0]["loc"])
        raise Refusal("invalid_config", f"{path}, line {line}: {first_fault(error)}") from None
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
