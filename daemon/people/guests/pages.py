"""Cutting a text into pages that a stock radio can carry."""

from ....providers.contract.texts import MAX_TEXT_BYTES
from ...kernel.words.texts import cut

_NUMBER_BYTES = len(" (99/99)")


def pages(text: str) -> list[str]:
    """Numbered if there are several, since the air may lose or reorder them."""
    if len(text.encode()) <= MAX_TEXT_BYTES:
        return [text]
    parts = []
    while text:
        part, text = cut(text, MAX_TEXT_BYTES - _NUMBER_BYTES)
        parts.append(part)
    return [f"{part} ({number}/{len(parts)})" for number, part in enumerate(parts, 1)]
