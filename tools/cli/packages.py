"""Agent packages, from a new folder to a signed bundle, and running them."""

import base64
import json
import re
from pathlib import Path
from typing import Any

import click

from ...providers.contract.errors import Refusal
from .calls import call
from .options import output_option, pairs_argument, pairs_option, words_argument
from .output import (
    NodeGroup,
    json_option,
    print_json,
    print_table,
    reports,
    say,
    say_lines,
    show_step,
    warn,
)

existing_path = click.Path(exists=True, path_type=Path)
values_argument = pairs_argument("values")
lock_option = click.option("--lock", is_flag=True, help="Refuse any caller who sets these.")
unset_option = click.option("--unset", multiple=True, metavar="NAME", help="Forget this one.")

_REPLY, _KEEP = "workspace.reply", "workspace.keep"
_SHOWN_APART = "workspace.log", "workspace.output", _REPLY, _KEEP

_PROMPT = "You keep a logbook. Write down what you are told, and look it up when you are asked.\n"
_CASE = {
    "request": "Remember that the east well is dry",
    "calls": [{"action": "workspace.note", "args": {"content": "the east well is dry"}}],
}
_SKILL = "---\nname: {name}\ndescription: Say when an agent should use this.\n---\n\nSay how.\n"


def upload(path: Path) -> str:
    from ...daemon.agent.packages.archive import load

    return base64.b64encode(load(path)).decode()


def download(answer: dict[str, Any], output: Path | None, usual: str) -> dict[str, Any]:
    """Only a file that was named is overwritten."""
    content = base64.b64decode(answer.pop("archive"))
    if output is None and Path(usual).exists() and Path(usual).read_bytes() != content:
        raise Refusal("file_exists", f"{usual} is there already; choose a name with -o")
    (path := output or Path(usual)).write_bytes(content)
    return answer | {"path": str(path)}


def show_values(holder: dict[str, Any]) -> None:
    for name, value in holder["values"].items():
        lock = " (locked)" * (name in holder["locked"])
        say(f"Stored: {name} = {json.dumps(value, ensure_ascii=False)}{lock}")


def grantable(actions: list[str]) -> list[str]:
    return [each for each in actions if each != "*" and not each.startswith("workspace.")]


@click.group(cls=NodeGroup)
def agent() -> None:
    """Write, import, publish and run agent packages.

    AGENT is a name such as notes or @you/notes, perhaps with @1.2.0 or @draft after it.
    """


@agent.calls("agent.show AGENT", "Show what a package asks for, and what of it cannot run.")
@agent.calls("agent.set AGENT", "Store inputs for all of an agent's instances.")
@values_argument
@lock_option
@unset_option
def _show_package(package: dict[str, Any]) -> None:
    say(
        f"{package['name']} {package['version']}{' (draft)' * package['draft']}: {package['title']}"
    )
    if signer := package["signer"]:
        doubt = "a key that you do not trust, so it was not checked"
        say(f"Signed by {signer['key_id']}, {'which you trust' if signer['trusted'] else doubt}.")
    for name, version in package["skills"].items():
        say(f"Skill: {name} {version}")
    if fields := package["input"]["properties"]:
        say(f"Inputs: {', '.join(fields)}")
    if asked := grantable(package["actions"]):
        say(f"Asks for: {', '.join(asked)}. It has none of them until you grant it.")
    show_values(package)
    for caveat in package["caveats"]:
        say(f"Note: {caveat}.")
    for obstacle in package["cannot_run"]:
        say(f"Cannot run: {obstacle}.")


def _is_path(word: str) -> bool:
    return word in (".", "..") or ("/" in word and not word.startswith("@"))


def _drafted(folder: str) -> Any:
    return call("agent.import", archive=upload(Path(folder)), draft=True)


def _to_run(word: str) -> str:
    """A folder is read again as its package's draft. Anything else is a name already."""
    if not _is_path(word):
        return word
    draft = _drafted(word)
    for caveat in draft["caveats"]:
        warn(f"Note: {caveat}.")
    return f"{draft['name']}@draft"


def _warn_if_behind(done: dict[str, Any]) -> None:
    if done["later"]:
        mend = f"waypost instance upgrade {done['handle']}"
        warn(f"Note: that instance is at {done['version']}. For {done['later']}: {mend}")


@agent.command()
@click.argument("name")
@click.option("--skill", is_flag=True, help="Start a skill instead.")
@reports(lambda made: say(f"Made {made['path']}. Edit it, then: waypost agent {made['next']}"))
def new(name: str, skill: bool) -> object:
    """Start a package in a new folder."""
    from ...daemon.agent.packages.archive import write_json
    from ...daemon.agent.packages.evaluations import EVALUATIONS
    from ...daemon.agent.packages.package import Package

    name = re.sub(r"[\s_]+", "-", name.strip().lower())
    scope, _, short = (name if name.startswith("@") else f"@local/{name}").partition("/")
    manifest: dict[str, Any] = {"name": f"{scope}/{short}", "version": "0.1.0"}
    manifest |= {"type": "skill" if skill else "agent", "schema_version": "2.0"}
    manifest |= {"display_name": short.replace("-", " ").capitalize(), "author": scope[1:]}
    if not skill:
        manifest |= {"runtime_tools": ["note"], "_meta": {"waypost": {"actions": []}}}
    text = {"SKILL.md": _SKILL.format(name=short)} if skill else {"prompt.md": _PROMPT}
    files = {"manifest.json": write_json(manifest)} | {p: t.encode() for p, t in text.items()}
    if not skill:
        files[EVALUATIONS] = write_json({"cases": [_CASE]})
    Package.of(files)
    if Path(short).exists():
        raise Refusal("file_exists", f"./{short} is there already; choose another name")
    Path(short).mkdir()
    for path, content in files.items():
        Path(short, path).write_bytes(content)
    step = f"publish ./{short}" if skill else f"run ./{short} TEXT"
    return {"name": manifest["name"], "path": f"./{short}", "next": step}


@agent.command("import")
@click.argument("path", type=existing_path)
@click.option("--draft", is_flag=True, help="Replace the package's draft; publish nothing.")
@click.option("--signed", is_flag=True, help="Refuse it unless a key that you trust signed it.")
@reports(_show_package)
def import_(path: Path, draft: bool, signed: bool) -> object:
    """Take in an AFPS folder, .afps or .afps-bundle."""
    folder = path.parent if path.name == "manifest.json" else path
    return call("agent.import", archive=upload(folder), draft=draft, signed=signed)


@agent.calls("agent.list", "List the agents, the default assistant first.")
@click.option("--skills", is_flag=True, help="List the skills instead.")
def _show_list(packages: list[dict[str, Any]]) -> None:
    print_table(
        ["name", "version", "all versions", "about"],
        [
            (p["name"], p["version"], " ".join(p["versions"]), p["description"] or p["title"])
            for p in packages
        ],
        empty="There are none.",
    )


@agent.command()
@click.argument("agent")
@click.option("--version", help="[default: the one in its manifest]")
@reports(_show_package)
def publish(agent: str, version: str | None) -> object:
    """Freeze a draft, or a folder such as ./notes, as a version."""
    # Else the draft of its last run would be frozen, without the edits since.
    if _is_path(agent) or Path(agent, "manifest.json").is_file():
        agent = _drafted(agent)["name"]
    return call("agent.publish", agent=agent, version=version)


def _show_export(done: dict[str, Any]) -> None:
    say(f"Wrote {done['path']}.")
    if done["converted"]:
        say("Its manifest was rewritten for this schema line; see --schema.")


@agent.command()
@click.argument("agent")
@output_option
@click.option("--bundle", is_flag=True, help="With its skills, as an .afps-bundle.")
@click.option("--schema", type=click.Choice(["2.0", "0.3"]), default="2.0", show_default=True)
@click.option("--sign", is_flag=True, help="With this node's key; see `agent trust`.")
@reports(_show_export)
def export(agent: str, output: Path | None, bundle: bool, schema: str, sign: bool) -> object:
    """Write a package to a file."""
    bundle = bundle or bool(output and output.suffix.lower() == ".afps-bundle")
    done = call("agent.export", agent=agent, bundle=bundle, line=schema, sign=sign)
    usual = f"{done['name'].partition('/')[2]}-{done['version']}.afps{'-bundle' * bundle}"
    return download(done, output, usual)


@agent.calls("agent.remove AGENT", "Remove one version of a package.")
def _show_removed(gone: dict[str, Any]) -> None:
    say(f"Removed {gone['name']} {'draft' if gone['draft'] else gone['version']}.")


def _show_keys(root: dict[str, Any]) -> None:
    rows = [(k["keyId"], k["publicKey"], "this node's" * k["own"]) for k in root["keys"]]
    print_table(["id", "key", ""], rows)


@agent.command()
@click.argument("keys", nargs=-1)
@click.option("--remove", multiple=True, metavar="ID", help="Stop trusting this one.")
@reports(_show_keys)
def trust(keys: tuple[str, ...], remove: tuple[str, ...]) -> object:
    """List the keys whose signatures count, or add some: in base64, or a trust root's file."""
    return call("agent.trust", add=[key for word in keys for key in _keys(word)], remove=remove)


def _keys(word: str) -> list[str]:
    from ...daemon.agent.packages.archive import load

    if not Path(word).is_file():
        return [word]
    try:
        return [key["publicKey"] for key in json.loads(load(Path(word)))["keys"]]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise Refusal("invalid_params", f"{word} is no trust root; see docs/agents.md") from None


def show_run(run: dict[str, Any]) -> None:
    for line in run["log"]:
        say(f"{line['level']}: {line['message']}")
    done = {step["action"]: step for step in run["steps"] if step["state"] == "committed"}
    has_outcome = _REPLY in done or any(step["effect"] != "read" for step in done.values())
    for step in run["steps"]:
        is_told = step["action"] in _SHOWN_APART or (has_outcome and step["effect"] == "read")
        if step["state"] != "planned" and not (is_told and step["state"] == "committed"):
            show_step(step)
    if _REPLY in done:
        say_lines(run["reply"])
    if run["output"] is not None:
        say_lines(json.dumps(run["output"], indent=2, ensure_ascii=False))
    if _KEEP in done:
        say(done[_KEEP]["result"])
    if run["state"] not in ("done", "failed"):
        say(f"Run {run['id']} is {run['state']}. {run['reason']}".strip())


@agent.command()
@click.argument("agent")
@words_argument("text")
@pairs_option("-i", "--input")
@json_option
def run(agent: str, text: str, input: dict[str, str], as_json: bool) -> None:
    """Run an instance, an agent, or a folder such as ./notes as its draft."""
    done = call("agent.run", agent=_to_run(agent), text=text, input=input)
    (print_json if as_json else show_run)(done)
    _warn_if_behind(done)
    if done["state"] == "failed":
        raise Refusal("failed", f"run {done['id']} failed: {done['reason']}")


def show_cases(cases: list[dict[str, Any]]) -> None:
    for number, case in enumerate(cases, 1):
        about = case["request"] or case["input"] or f"case {number}"
        say(f"{'Passed' if case['passed'] else 'FAILED'}: {about}")
        for fault in case["faults"]:
            say(f"  {fault}")


@agent.command()
@click.argument("agent")
@json_option
def evaluate(agent: str, as_json: bool) -> None:
    """Run the evaluations of an instance, an agent or a folder, on copies."""
    done = call("agent.evaluate", agent=_to_run(agent))
    print_json(done) if as_json else show_cases(done["cases"])
    _warn_if_behind(done)
    if failed := sum(not case["passed"] for case in done["cases"]):
        raise Refusal("failed", f"{failed} of {len(done['cases'])} evaluations failed")
