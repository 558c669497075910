"""Keys and credentials, by name, in one owner-only file. None of them ever enters the record."""

from collections.abc import Callable

import cbor2

from ...mesh import Identity
from ...mesh.identity import SEED_BYTES
from ...providers.contract.errors import Refusal
from .home import Home

IDENTITY = "identity"
NAMED = "secret:"
"""The prefix of the secrets that the owner stored. A provider can read only these."""

SecretReader = Callable[[str], str]


def read_secrets(home: Home) -> dict[str, bytes]:
    try:
        secrets = cbor2.loads(home.secrets.read_bytes())
    except cbor2.CBORDecodeError:
        secrets = None
    match secrets:
        case {"identity": bytes(seed)} if len(seed) == SEED_BYTES:
            return dict(secrets)
    raise Refusal("secrets_damaged", f"{home.secrets} is damaged; `waypost restore` a backup")


def read_identity(home: Home) -> Identity:
    return Identity(read_secrets(home)[IDENTITY])


def write_secrets(home: Home, secrets: dict[str, bytes]) -> None:
    home.write(home.secrets, cbor2.dumps(secrets))


def read_named(home: Home | None, name: str) -> str:
    """Read at each use, so that a new value needs no restart."""
    if home and (secret := read_secrets(home).get(NAMED + name)):
        return secret.decode()
    raise Refusal("no_secret", f"no secret is called {name!r}; store it: waypost secret {name}")
