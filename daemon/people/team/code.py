"""The code that `team invite` prints and `team join` reads. No I/O."""

import base64
import zlib
from dataclasses import dataclass, field, replace
from typing import Self

import cbor2

from ....mesh import MAX_TTL_S
from ....mesh.identity import SEED_BYTES
from ....providers.contract.errors import Refusal
from .roster import Roster

_PREFIX = "waypost-team:"
_VERSION = 1
_CHECK_BYTES = 4
_END_OF_TIME = 1 << 40
_MAX_CHARS = 20_000
# More would make the QR code too wide for a terminal. The other cards follow by radio.
_MAX_CARDS = 4
_ASK_AGAIN = "copy the whole line again from `waypost team invite`"


@dataclass(frozen=True, slots=True)
class Code:
    roster: Roster
    seed: bytes = field(repr=False)
    """Of a key that the coordinator accepts for as long as the code is good."""
    lifetime_s: int
    expires: int | None
    """In Unix time, if the coordinator knew the date. Only its own clock decides."""
    channel: str = field(repr=False)
    """A Meshtastic channel link from its `#` on, or empty for a team with no radios."""

    def __str__(self) -> str:
        roster = _abridged(self.roster).to_data()
        body = cbor2.dumps(
            [_VERSION, roster, self.seed, self.lifetime_s, self.expires, self.channel]
        )
        return _PREFIX + base64.b32encode(body + _check(body)).decode().rstrip("=").lower()

    @classmethod
    def parse(cls, text: str) -> Self:
        """Takes any letter case, line wraps and quotes. No error quotes it: it holds keys."""
        _, found, letters = "".join(text[:_MAX_CHARS].split()).lower().partition(_PREFIX)
        if not found:
            mend = (
                "for a card, use `waypost contact add`"
                if "waypost:" in text.lower()
                else _ASK_AGAIN
            )
            raise Refusal("invalid_code", f"a team's code starts with '{_PREFIX}'; {mend}")
        letters = letters.rstrip("\"'`>”’.")
        try:
            data = base64.b32decode(letters + "=" * (-len(letters) % 8), casefold=True)
        except ValueError:
            data = b""
        body = data[:-_CHECK_BYTES]
        if not body or data[-_CHECK_BYTES:] != _check(body):
            raise Refusal("invalid_code", f"the code has wrong or missing characters; {_ASK_AGAIN}")
        try:
            return cls._from_data(cbor2.loads(body, max_depth=4))
        except (ValueError, cbor2.CBORDecodeError):
            raise Refusal(
                "invalid_code",
                "the code was altered or is from a newer Waypost; upgrade, or ask for another",
            ) from None

    @classmethod
    def _from_data(cls, data: object) -> Self:
        match data:
            case [version, roster, bytes(seed), int(life_s), int() | None as end, str(channel)] if (
                version == _VERSION
                and len(seed) == SEED_BYTES
                and 0 < life_s <= MAX_TTL_S
                and 0 <= (end or 0) < _END_OF_TIME
            ):
                return cls(Roster.from_data(roster), seed, life_s, end, channel)
        raise ValueError("that is no code")


def _abridged(roster: Roster) -> Roster:
    """The first few members, under the version that admitted the last of them."""
    keys = list(roster.members)[:_MAX_CARDS]
    if len(keys) == len(roster.members):
        return roster
    return replace(roster.only(keys), version=roster.members[keys[-1]].since)


def _check(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECK_BYTES)
