"""Reading and steering jobs."""

from typing import Any

import click

from ...daemon.kernel.words.durations import format_duration
from .options import pairs_argument
from .output import NodeGroup, ago, print_table, say


@click.group(cls=NodeGroup)
def job() -> None:
    """Read a request's plan, or pause, change or cancel it."""


def _state(job: dict[str, Any]) -> str:
    return "waiting for you" if job["held"] else str(job["state"])


@job.calls("job.list", "List the latest jobs.")
@click.option("--limit", default=50, type=click.IntRange(1), show_default=True)
def _show_jobs(jobs: list[dict[str, Any]]) -> None:
    print_table(
        ["id", "asked", "by", "state", "request"],
        [(j["id"], ago(j["age_s"]), j["actor"], _state(j), j["objective"]) for j in jobs],
        empty="No jobs yet. Try: waypost ask TEXT",
    )


@job.calls("job.pause ID", "Start no further step of a job.")
@job.calls("job.resume ID", "Carry on with a paused job.")
@job.calls("job.cancel ID", "End a job, and undo what can be undone.")
def _show_state(job: dict[str, Any]) -> None:
    verb = "has" if job["state"] == "failed" else "is"
    say(f"Job {job['id']} {verb} {_state(job)}" + (f": {job['reason']}" if job["reason"] else "."))


def _costs(cost: dict[str, float]) -> str:
    return ", ".join(
        f"{round(amount, 2):g} {resource}" for resource, amount in cost.items() if amount
    )


def _step_state(job: dict[str, Any], step: dict[str, Any]) -> str:
    state = "held" if step["held"] else step["state"]
    if state == "planned" and job["state"] in ("failed", "cancelled"):
        return "never reached"
    if state == "planned" and step.get("needs_approval"):
        state = "will be held"
    return f"{state}: {step.get('reason', '')}"


@job.calls("job.show ID", "Show the whole plan: steps, costs, approvals and undos.")
@job.calls(
    "job.edit STEP", "Change a STEP that has not run. It gets a new id, to be approved anew."
)
@pairs_argument("args", required=True, metavar="NAME=VALUE...")
def _show_plan(job: dict[str, Any]) -> None:
    _show_state(job)
    say(f"Request: {job['objective']}")
    say(f"Planned by {job['model'] or job['planner']}, as {job['actor']}.")
    for number, step in enumerate(job["steps"], 1):
        say("")
        say(f"{number}. {step['summary']}")
        details = {
            "id": step["id"],
            "state": _step_state(job, step),
            "found": step["result"],
            "inputs": ", ".join(f"{name} from {source}" for name, source in step["inputs"].items()),
            "action": f"{step['action']} ({step['effect']}) by {step['provider']}"
            if "effect" in step
            else None,
            "choice": step.get("provider_choice"),
            "to": ", ".join(step.get("destinations", ())),
            "reads": ", ".join(step.get("fields", ())),
            "route": step.get("route_policy"),
            "timeout": step.get("timeout_s") and format_duration(step["timeout_s"]),
            "undo": step.get("undo") or ("none" if step.get("effect") != "read" else None),
        }
        for label, text in details.items():
            if text:
                say(f"   {label:<8}{text}")
    say("")
    say(f"Estimated cost: {_costs(job['cost']) or 'nothing'}.")
    if job["expires_in_s"] is not None:
        say(f"It expires in {format_duration(job['expires_in_s'])}.")
