"""Keys and credentials, by name, in one owner-only file. None of them ever enters the record."""

import cbor2

from ..providers.contract.errors import Refusal
from .home import Home

IDENTITY = "identity"


def read_secrets(home: Home) -> dict[str, bytes]:
    try:
        secrets = cbor2.loads(home.secrets.read_bytes())
    except cbor2.CBORDecodeError:
        secrets = None
    if not isinstance(secrets, dict) or IDENTITY not in secrets:
        raise Refusal("secrets_damaged", f"{home.secrets} is damaged; restore it from a backup")
    return secrets


def write_secrets(home: Home, secrets: dict[str, bytes]) -> None:
    home.write(home.secrets, cbor2.dumps(secrets))
