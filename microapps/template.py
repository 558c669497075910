"""`$name` substitution, in one pass: a value that holds `$` or braces is only ever text."""

from collections.abc import Mapping
from string import Template


def variables(template: str) -> list[str]:
    return [name.lower() for name in Template(template).get_identifiers()]


def fill(template: str, values: Mapping[str, str]) -> str:
    """Substitute, and drop the space that an empty value leaves at either end."""
    parsed = Template(template)
    return parsed.substitute({n: values[n.lower()] for n in parsed.get_identifiers()}).strip()
