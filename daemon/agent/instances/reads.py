"""The reads that a package opens each run with. A small model cannot plan them, so code does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ....providers.contract.actions import UNLABELLED, Effect, Labels
from ...kernel.authority import Actor
from ...kernel.authority.reserved import WORKSPACE
from ...kernel.executor import Catalogue, PlannedStep, Step
from ...kernel.executor.reading import found_reason
from ..packages.manifest import Read


@dataclass(frozen=True, slots=True)
class Finding:
    read: Read
    lines: Sequence[str] = ()
    remark: str = ""
    """Why there are no lines."""
    labels: Labels = UNLABELLED


def opening_steps(
    reads: Sequence[Read], values: Mapping[str, Any], actor: Actor, catalogue: Catalogue
) -> list[PlannedStep]:
    """One that is not granted is left out, so that the others are still of use."""
    return [
        PlannedStep(read.action, _filled(read.args, values))
        for read in reads
        if only_reads(read, catalogue) and _is_allowed(read, actor, catalogue)
    ]


def findings(
    reads: Sequence[Read], entered: Sequence[Step], handle: str, catalogue: Catalogue
) -> list[Finding]:
    found, steps = [], list(entered)
    for read in reads:
        if not only_reads(read, catalogue):
            found.append(Finding(read, remark=f"This node has no read called {read.action}."))
        elif not steps or steps[0].action != read.action:
            mend = f"waypost grant {read.action} --who agent:{handle}"
            found.append(Finding(read, remark=f"Not granted; run `{mend}`."))
        elif (step := steps.pop(0)).reason == found_reason(0):
            found.append(Finding(read, remark=step.result or ""))
        else:
            lines = [*filter(str.strip, (step.result or "").splitlines())]
            found.append(Finding(read, lines, labels=step.result_labels))
    return found


def only_reads(read: Read, catalogue: Catalogue) -> bool:
    providers = catalogue.providers(read.action).values()
    return {each.effect for each in providers} == {Effect.READ}


def _is_allowed(read: Read, actor: Actor, catalogue: Catalogue) -> bool:
    is_own = read.action.startswith(WORKSPACE)
    return is_own or any(each.name == read.action for each in catalogue.offered(actor))


def _filled(args: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """An argument that stands for an input which was not given is left out."""
    filled = {
        name: values.get(value[1:]) if isinstance(value, str) and value.startswith("$") else value
        for name, value in args.items()
    }
    return {name: value for name, value in filled.items() if value is not None}
