"""What a user is told who lacks an optional part of the install."""

from importlib.util import find_spec

from .contract.errors import Refusal


def require_extra(name: str, *modules: str) -> None:
    """Refuses unless the `modules` that the caller needs from this extra are there."""
    if not all(map(find_spec, modules)):
        mend = f"in Waypost's folder, run `pip install '.[{name}]'`"
        raise Refusal("missing_extra", f"This needs the {name} extra; {mend}.")
