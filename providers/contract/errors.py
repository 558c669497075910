"""`Refusal`, the one exception that people see, and the kinds of failure that programs see."""

from enum import StrEnum

MAX_MESSAGE_CHARS = 2000


class Failure(StrEnum):
    AMBIGUITY = "ambiguity"
    MISSING_PROVIDER = "missing_provider"
    STALE_DATA = "stale_data"
    DENIED_CAPABILITY = "denied_capability"
    QUOTA = "quota"
    UNSAFE_DESTINATION = "unsafe_destination"
    REVOKED_SIGNER = "revoked_signer"
    INVALID_MANIFEST = "invalid_manifest"
    PROMPT_INJECTION = "prompt_injection"
    ROUTE_UNAVAILABLE = "route_unavailable"
    REGION_DENIAL = "region_denial"
    DELAYED = "delayed"
    EXPIRED = "expired"
    TIMEOUT = "timeout"
    PARTIAL_EFFECT = "partial_effect"
    FAILED_COMPENSATION = "failed_compensation"


# Codes that are a narrower case of a failure.
_KINDS = {
    **dict.fromkeys(
        ["unknown_name", "ambiguous_name", "unclear_time", "empty_text", "unknown_sensor"],
        Failure.AMBIGUITY,
    ),
    **dict.fromkeys(["unknown_action", "no_model", "model_crashed"], Failure.MISSING_PROVIDER),
    "energy_paused": Failure.QUOTA,
    **{failure.value: failure for failure in Failure},
}


class Refusal(Exception):
    """An expected failure. The message is one line that names the cause and the mend.

    `code` is a stable snake_case word for programs, such as `unknown_name`. Any other exception
    is our own bug.
    """

    def __init__(self, code: str, message: str) -> None:
        if len(message) > MAX_MESSAGE_CHARS:  # It quotes a huge input, between cause and mend.
            half = MAX_MESSAGE_CHARS // 2
            message = f"{message[: half - 1]}…{message[-half:]}"
        super().__init__(message)
        self.code = code

    @property
    def failure(self) -> Failure | None:
        return _KINDS.get(self.code)
