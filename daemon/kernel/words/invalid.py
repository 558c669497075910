"""Says in one line what pydantic found wrong."""

from pydantic import ValidationError

_PLAINER = {
    "extra_forbidden": "is not a known name",
    "unexpected_keyword_argument": "is not a known name",
    "missing": "is required",
    "missing_keyword_only_argument": "is required",
}


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    field = ".".join(map(str, fault["loc"]))
    message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{field}: {_PLAINER.get(fault['type'], message)}"
