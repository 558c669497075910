"""Which unsigned packets a 2.8 radio takes. No I/O.

The `meshtastic` package's protobufs lack the field, so it is read and written by its number.
"""

from enum import IntEnum

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from .protobufs import config_pb2

Security = config_pb2.Config.SecurityConfig
_FIELD = 9


class SignaturePolicy(IntEnum):
    COMPATIBLE = 0
    BALANCED = 1
    """Drops only a broadcast that its sender is known to sign, and so none of Waypost's."""
    STRICT = 2
    """Drops all that is neither signed by a known key nor encrypted to this radio's."""


def policy_of(security: Security) -> int:
    # To Empty every field is unknown, so this holds once the package knows the field too.
    fields = UnknownFieldSet(Empty.FromString(security.SerializeToString()))
    values = [fields[at].data for at in range(len(fields)) if fields[at].field_number == _FIELD]
    return values[-1] if values and isinstance(values[-1], int) else SignaturePolicy.COMPATIBLE


def with_policy(security: Security, policy: SignaturePolicy) -> Security:
    """Of two values for one field, a reader takes the later."""
    return Security.FromString(security.SerializeToString() + bytes([_FIELD << 3, policy]))
