"""What wakes an instance, and how it changes. These join the group `waypost instance`."""

from datetime import datetime
from typing import Any

import click

from ...providers.contract.errors import Refusal
from .calls import call
from .options import pairs_option, seconds, words_argument
from .output import NodeGroup, json_option, print_json, print_table, reports, say
from .packages import show_cases

life = NodeGroup()

_instance = click.argument("instance")
_why = click.option("--why", default="", help="Your reason, for the lineage.")

_OCCASIONS = {
    "schedule": ["cron", "timezone", "missed"],
    "mail": ["mail", "senders"],
    "sensor": ["sensor", "above", "below", "equals", "by", "gap_s"],
}


def _show_wakes(wakes: list[dict[str, Any]]) -> None:
    for wake in wakes:
        say(f"{wake['id']}: on {wake['when']}" + f", {wake['text']!r}" * bool(wake["text"]))
        if wake["next"]:
            say(f"  Next: {datetime.fromisoformat(wake['next']):%a %d %b %Y, %H:%M %Z}")
        if run := wake["last_run"]:
            say(f"  Last: run {run['id']}, {run['state']}")
        if wake["problem"]:
            say(f"  Problem: {wake['problem']}")
    if not wakes:
        say("Only a request or an approval wakes it. See `waypost instance wake --help`.")


@life.command()
@_instance
@words_argument("text")
@click.option("--cron", metavar="FIELDS", help="On a schedule, such as '30 6 * * mon-fri'.")
@click.option("--timezone", help="Of the schedule. [default: the node's]")
@click.option(
    "--missed",
    type=click.Choice(["once", "skip"], case_sensitive=False),
    help="For runs that were missed while off. [default: once]",
)
@click.option("--mail", is_flag=True, default=None, help="For each letter.")
@click.option("--from", "senders", multiple=True, metavar="NAME", help="Only this one's mail.")
@click.option("--sensor", metavar="NAME", help="When it changes.")
@click.option("--above", type=float, help="When it rises past this.")
@click.option("--below", type=float, help="When it falls past this.")
@click.option("--by", type=float, help="When it has moved this far.")
@click.option("--equals", metavar="TEXT", help="When it comes to say this.")
@click.option("--gap", "gap_s", callback=seconds, help="Between a sensor's runs. [default: 5m]")
@pairs_option("-i", "--input")
@click.option("--tell", is_flag=True, help="Put what each run finds in your inbox.")
@reports(lambda wake: _show_wakes([wake]))
def wake(instance: str, text: str, input: object, tell: bool, **options: Any) -> object:
    """Run it on a schedule, on mail or on a sensor's change."""
    given = {name: value for name, value in options.items() if value not in (None, ())}
    kinds = [kind for kind, names in _OCCASIONS.items() if given.keys() & {*names}]
    if len(kinds) != 1 or not given.keys() & {"cron", "mail", "senders", "sensor"}:
        raise click.UsageError("give one of --cron, --mail and --sensor, with only its own options")
    given.pop("mail", None)
    on = given | {"kind": kinds[0]}
    return call("wake.add", instance=instance, on=on, text=text, input=input, tell=tell)


@life.command()
@_instance
@click.option("--remove", multiple=True, metavar="ID", help="End this one.")
@reports(_show_wakes)
def wakes(instance: str, remove: tuple[str, ...]) -> object:
    """List what wakes it."""
    for each in remove:
        call("wake.remove", instance=instance, id=each)
    return call("wake.list", instance=instance)


def _row(change: dict[str, Any]) -> tuple[object, ...]:
    what = " ".join(filter(None, [change["subject"], change["name"]]))
    what += f": {change['text']}" * bool(change["text"]) + " (undone)" * change["undone"]
    by = change["by"] + f", approved by {change['approved_by']}" * bool(change["approved_by"])
    when = f"{datetime.fromtimestamp(change['time']):%d %b %Y}"
    return change["number"], when, what, by, change["why"]


@life.calls("instance.lineage INSTANCE", "Show who changed it, and why.")
def _show_lineage(changes: list[dict[str, Any]]) -> None:
    columns = ["number", "date", "change", "by", "why"]
    print_table(columns, map(_row, changes), empty="It is as its package made it.")


@life.calls("instance.teach INSTANCE", "Give it an instruction of its own.")
@words_argument("text", required=True)
@click.option("--skill", default="", metavar="NAME", help="As a skill, in place of any so named.")
@_why
def _show_taught(change: dict[str, Any]) -> None:
    say(f"That is change {change['number']}. It holds from the next turn.")


@life.calls("instance.undo INSTANCE", "Take back one change or upgrade of its lineage.")
@click.argument("number", type=int)
@_why
def _show_undone(change: dict[str, Any]) -> None:
    say(f"Change {change['name']} is undone.")


def _show_upgrade(done: dict[str, Any], instance: str) -> None:
    say(f"{done['instance']}: {done['from']} to {done['to']}. Own changes kept: {done['kept']}.")
    authority = done["authority"]
    for action in authority["added"]:
        mend = f". To allow it: waypost grant {action} --who agent:{instance}"
        say(f"+ asks for {action}{mend * (action in authority['ungranted'])}")
    for action in authority["removed"]:
        say(f"- no longer asks for {action}")
    if not (authority["added"] or authority["removed"]):
        say("It asks for the same actions.")
    for name, version in done["skills"].items():
        say(f"Skill: {name} {version}")
    show_cases(done["cases"])
    if not done["cases"]:
        say("No evaluations were run.")
    if done["state"] != "review":
        say("Upgraded." if done["state"] == "upgraded" else "It would be upgraded.")


@life.command()
@_instance
@click.argument("version", default="")
@click.option("--dry-run", is_flag=True, help="Show and evaluate it, and change nothing.")
@click.option("--accept", is_flag=True, help="After your review: take VERSION unevaluated.")
@json_option
def upgrade(instance: str, as_json: bool, **params: object) -> None:
    """Move it to a later version, if that passes its evaluations."""
    done = call("instance.upgrade", instance=instance, **params)
    print_json(done) if as_json else _show_upgrade(done, instance)
    if done["state"] == "review":
        mend = f"to take it anyway: waypost instance upgrade {instance} {done['to']} --accept"
        raise Refusal("needs_review", f"not upgraded: {'; '.join(done['concerns'])}; {mend}")
