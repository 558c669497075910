"""Shadow mode, replay and procedures."""

from typing import Any

import click

from ...providers.contract.errors import Refusal
from .ask import show_answer
from .calls import call
from .options import pairs_option
from .output import NodeGroup, ago, json_option, print_json, print_table, reports, say

_FINDINGS = ["agreed", "differed", "not_done", "waiting", "unproposed"]
_VERDICTS = {"run": "allowed", "hold": "held", "propose": "only proposed", "deny": "denied"}


@click.group(cls=NodeGroup)
def shadow() -> None:
    """Let the agent only propose, and compare it with what you do."""


def _show_switch(state: dict[str, Any]) -> None:
    if state["on"]:
        say("Shadow is on: agents only propose. Ask, then do by hand what you meant.")
    else:
        say("Shadow is off: agents act within their grants.")


@shadow.command()
@reports(_show_switch)
def on() -> object:
    """Let agents read and propose, but do nothing."""
    return call("shadow.set", on=True)


@shadow.command()
@reports(_show_switch)
def off() -> object:
    """Let agents act within their grants again."""
    return call("shadow.set", on=False)


def _comparison(pair: dict[str, Any]) -> str:
    sides = {"agent": pair["proposed"], "you": pair["finding"] != "agreed" and pair["done"]}
    summaries = (f"{who}: {deed['summary']}" for who, deed in sides.items() if deed)
    return "\n".join(each.replace("\n", "\\n") for each in summaries)


def _subject(row: dict[str, Any]) -> str:
    to = f" to {', '.join(row['destinations'])}" if row["destinations"] else ""
    return f"{row['action']}{to}"


@shadow.calls("shadow.report", "Compare proposals with what you did, and offer any grant earned.")
@click.option(
    "--limit", default=20, type=click.IntRange(1), show_default=True, help="Steps to list."
)
def _show_report(report: dict[str, Any]) -> None:
    _show_switch(report)
    if not report["pairs"]:
        say("Nothing to compare yet." + ("" if report["on"] else " Start: waypost shadow on"))
        return
    say("")
    print_table(
        ["when", "finding", "latest steps"],
        [
            (ago(p["age_s"]), p["finding"].replace("_", " "), _comparison(p))
            for p in report["pairs"]
        ],
    )
    say("")
    rows = report["evidence"]
    if len({row["actor"] for row in rows}) > 1:
        subjects = [f"{_subject(row)}\nby {row['actor']}" for row in rows]
    else:
        subjects = [_subject(row) for row in rows]
    print_table(
        [*(finding.replace("_", " ") for finding in _FINDINGS), "action"],
        [
            (*(row[each] for each in _FINDINGS), subject)
            for row, subject in zip(rows, subjects, strict=True)
        ],
    )
    say("")
    for row in rows:
        if row["offer"]:
            say(f"{_subject(row)} has earned autonomy. Nothing is granted unless you run:")
            say(f"  {row['offer']}")
        else:
            say(f"No offer for {_subject(row)}: {row['reason']}.")


def _call(step: dict[str, Any] | None) -> str:
    if step is None:
        return "nothing"
    return " ".join([step["action"], *(f"{name}={arg!r}" for name, arg in step["args"].items())])


def _decision(decision: dict[str, Any]) -> str:
    return f"{_VERDICTS[decision['verdict']]}: {decision['rule']}"


def _show_ruling(step: dict[str, Any]) -> None:
    say("")
    say(f"{step['summary']} ({step['id']}, {step['state']})")
    say(f"   recorded   {_decision(step['recorded'])}")
    say(
        "   replayed   "
        + ("the same" if step["same"] else f"DIFFERS, {_decision(step['replayed'])}")
    )
    if other := step["otherwise"]:
        unreached = "" if other["reached"] else "never reached; on its own, "
        say(f"   otherwise  {unreached}{_decision(other)}")


def _show_replay(found: dict[str, Any]) -> None:
    job = found["job"]
    say(f"Job {job['id']} ({job['state']}): {job['objective']}")
    for each in found["plan_differences"]:
        say(f"Step {each['step']} DIFFERS. Recorded: {_call(each['recorded'])}")
        say(f"   The model's answers give: {_call(each['derived'])}")
    if found["answers"] and not found["plan_differences"]:
        say(f"The model's recorded answers ({found['answers']}) give the same plan.")
    for step in found["steps"]:
        _show_ruling(step)
    say("")
    for step in found["unreached"]:
        say(f"No verdict, as it has not reached the gate: {_call(step)}")
    if found["on_trust"]:
        say("Taken from the record on trust:")
    for each in found["on_trust"]:
        say(f"   {each}")


@click.command()
@click.argument("id", metavar="JOB")
@click.option("--today", is_flag=True, help="Under today's grants.")
@click.option("--without", multiple=True, metavar="GRANT", help="Without this grant.")
@pairs_option("--tier", "tiers", metavar="ACTION=N", help="At tier 0 to 4.")
@click.option("--halted/--not-halted", default=None, help="With or without a halt.")
@click.option("--shadow/--no-shadow", default=None, help="In or out of shadow.")
@json_option
def replay(as_json: bool, tiers: dict[str, str], **params: object) -> None:
    """Re-derive a job from the record, or try another policy on it.

    No model is called and nothing is done. For example: waypost replay JOB --tier message.send=4
    """
    levels = {name: click.IntRange(0, 4)(n) for name, n in tiers.items()}
    found = call("job.replay", tiers=levels, **params)
    (print_json if as_json else _show_replay)(found)
    if not found["same"]:
        raise Refusal(
            "replay_differs",
            "the replay differs from the record; unless Waypost was upgraded since, "
            "run `waypost record verify` and `waypost record rebuild`",
        )


@click.group(cls=NodeGroup)
def procedure() -> None:
    """Save a job's plan by name, and run it again with no model."""


_whose = click.option("--who", metavar="agent:NAME", help="Whose, if several have that name.")


@procedure.calls("procedure.save NAME JOB", "Keep the plan of JOB under NAME.")
@procedure.calls("procedure.show NAME", "Show a procedure's steps.")
@_whose
def _show_procedure(saved: dict[str, Any]) -> None:
    say(f"{saved['name']}: {saved['objective']}")
    for number, step in enumerate(saved["steps"], 1):
        say(f"{number}. {_call(step)}")
    say(f"Saved from job {saved['job']}. It runs as {saved['actor']}, under the grants of the day.")


@procedure.calls("procedure.list", "List the saved procedures.")
def _show_procedures(saved: list[dict[str, Any]]) -> None:
    print_table(
        ["name", "runs as", "steps", "request"],
        [(each["name"], each["actor"], len(each["steps"]), each["objective"]) for each in saved],
        empty="No procedures yet. Try: waypost procedure save NAME JOB",
    )


@procedure.command()
@click.argument("name")
@_whose
@reports(show_answer)
def run(name: str, who: str | None) -> object:
    """Run a procedure's steps through the gate, as a new job."""
    return call("procedure.run", name=name, who=who)


@procedure.calls("procedure.remove NAME", "Forget a procedure.")
@_whose
def _show_removed(saved: dict[str, Any]) -> None:
    say(f"Removed the procedure {saved['name']}.")
