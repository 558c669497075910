"""What people supply: an app's inputs at install, and a button's fields at each press."""

from collections.abc import Callable, Mapping

from ..providers.contract.errors import Refusal
from .manifest import MAX_TEXT_CHARS, Blank, Manifest
from .template import fill
from .wording import one_line, unknown


def bind_inputs(
    manifest: Manifest, values: Mapping[str, str], contact_name: Callable[[str], str]
) -> dict[str, str]:
    """Return the `inputs` that every other function takes, one for each that the app declares.

    `contact_name` turns what was typed into a contact's own name, or raises `Refusal`.
    """
    inputs = _complete("input", manifest.inputs, values)
    return {
        name: contact_name(value) if value and manifest.inputs[name].type == "contact" else value
        for name, value in inputs.items()
    }


def press(
    manifest: Manifest, inputs: Mapping[str, str], button: str, values: Mapping[str, str]
) -> tuple[str, dict[str, str]]:
    """Return the action and arguments that a button proposes. Only the gate can run them."""
    pressed = manifest.buttons.get(button.strip().lower())
    if pressed is None:
        raise Refusal("unknown_button", unknown("button", button, manifest.buttons))
    scope = {**_complete("field", pressed.fields, values), **inputs}
    return pressed.action, {name: fill(text, scope) for name, text in pressed.args.items()}


def _complete(kind: str, blanks: Mapping[str, Blank], values: Mapping[str, str]) -> dict[str, str]:
    given: dict[str, str] = {}
    for typed, value in values.items():
        name = typed.strip().lower()
        if name not in blanks:
            raise Refusal(f"unknown_{kind}", unknown(kind, typed, blanks))
        if name in given:
            raise Refusal(f"repeated_{kind}", f"{name} is given twice; keep one of the two")
        if len(value) > MAX_TEXT_CHARS:
            raise Refusal("too_long", f"{name} is over {MAX_TEXT_CHARS} characters; shorten it")
        given[name] = value.strip()
    for name, blank in blanks.items():
        if not (given.get(name) or blank.optional):
            wanted = one_line(f"{name} ({blank.label})" if blank.label else name)
            example = f"{name}={blank.type.upper()}"
            raise Refusal(f"missing_{kind}", f"the {kind} {wanted} is missing; add {example}")
    return {name: given.get(name, "") for name in blanks}
