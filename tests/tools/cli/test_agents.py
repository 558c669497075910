import json
import os

import pytest
from click.testing import CliRunner

from tests.daemon.agent.helpers import unzipped
from waypost.tools.cli import main


def waypost(home, *words, status=0):
    done = CliRunner().invoke(main, ["--home", home, *words], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A new agent's, which the node `a` has published and made an instance of."""
    monkeypatch.chdir(tmp_path)
    waypost("a", "init", "--name", "a")
    waypost("a", "agent", "new", "log")
    waypost("a", "agent", "publish", "./log")
    waypost("a", "instance", "new", "log")
    return tmp_path / "log"


def test_a_folder_is_published_as_it_is_now_and_without_its_hidden_files(folder):
    for name in ("prompt.md", ".env", "prompt.md~", "Thumbs.db"):
        (folder / name).write_text("Edited.")
    (folder / ".#prompt.md").symlink_to("an editor's lock")
    waypost("a", "agent", "publish", "log", "--version", "0.2.0")
    waypost("a", "agent", "export", "log")
    files = unzipped((folder.parent / "log-0.2.0.afps").read_bytes())
    assert sorted(files) == ["evaluations.json", "manifest.json", "prompt.md"]
    assert files["prompt.md"] == b"Edited."
    assert "0.2.0 is here" in waypost("a", "instance", "show", "log")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_that_cannot_be_searched_is_named_when_it_is_put(folder, encoding):
    (folder / "a.txt").write_text("The café has the key.", encoding=encoding)
    is_named = "not plain text" in waypost("a", "instance", "put", "log", "log/a.txt")
    is_found = "a.txt" in waypost("a", "instance", "search", "log", "café")
    assert (is_named, is_found) == (encoding != "utf-8-sig", encoding == "utf-8-sig")


def test_an_entry_is_found_by_its_name_whatever_its_kind(folder):
    waypost("a", "instance", "checkpoint", "log", "spring")
    assert "Erased the checkpoint" in waypost("a", "instance", "forget", "log", "spring")
    assert "no 'spring'" in waypost("a", "instance", "get", "log", "spring", status=1)


@pytest.mark.parametrize(
    ("words", "cause", "status"),
    [
        (["--cap", "16"], "with its unit", 2),
        (["--cap", "100MB"], "up to 24MiB", 2),
        (["--unset", "depth"], "'depth' is not stored", 1),
        (["--lock"], "needs a value", 1),
    ],
)
def test_a_setting_that_would_not_do_as_meant_is_refused(folder, words, cause, status):
    assert cause in waypost("a", "instance", "set", "log", *words, status=status)


def test_from_a_new_folder_to_an_instance_on_another_node(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for home in "ab":
        waypost(home, "init", "--name", home)
    waypost("a", "agent", "new", "Field Notes")
    assert "@local/field-notes 0.1.0" in waypost("a", "agent", "publish", "./field-notes")
    assert "only go forward" in waypost("a", "agent", "publish", "./field-notes", status=1)
    listed = json.loads(waypost("a", "agent", "list", "--json"))
    assert [each["name"] for each in listed][:2] == [
        "@waypost/assistant",
        "@local/field-notes",
    ]

    waypost("a", "agent", "export", "field-notes", "--sign", "-o", "n.afps-bundle")
    own = json.loads(waypost("a", "agent", "trust", "--json"))
    (tmp_path / "root.json").write_text(json.dumps(own))
    waypost("b", "agent", "trust", "root.json")
    assert "which you trust" in waypost("b", "agent", "import", "n.afps-bundle", "--signed")

    (tmp_path / "pump.md").write_bytes(b"\xef\xbb\xbfThe seal is \x1b[2J 40 mm.\r\n")
    waypost("a", "instance", "new", "field-notes", "--name", "Ridge")
    waypost("a", "instance", "put", "ridge", "pump.md")
    assert "1,048,576" in waypost("a", "instance", "set", "ridge", "--cap", "1MiB")
    assert "latest" in waypost("a", "instance", "checkpoint", "ridge")
    waypost("a", "instance", "forget", "ridge", "pump.md")
    waypost("a", "instance", "restore", "ridge")
    waypost("a", "instance", "export", "ridge")
    assert "add --yes" in waypost("a", "instance", "delete", "ridge", status=1)
    waypost("a", "instance", "delete", "ridge", "--yes")
    assert "There are none" in waypost("a", "instance", "list")
    waypost("b", "instance", "import", "ridge.instance")
    assert "pump.md" in waypost("b", "instance", "search", "ridge", "seals")
    assert waypost("b", "instance", "get", "ridge", "pump.md") == "The seal is \\x1b[2J 40 mm.\n"

    (tmp_path / "field-notes" / "keys").symlink_to(tmp_path / "pump.md")
    assert "is a link" in waypost("b", "agent", "import", "field-notes", status=1)


async def test_with_no_model_an_upgrade_shows_what_it_asks_for_and_waits(stage, folder):
    (ana,) = await stage.team("Ana")
    await ana.json("agent", "publish", str(folder))
    await ana.call("instance.new", agent="log")
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"actions": []', '"actions": ["mail.read"]'))
    await ana.json("agent", "publish", str(folder), "--version", "0.2.0")
    done = await ana.cli("instance", "upgrade", "log")
    assert (done.returncode, b"+ asks for mail.read" in done.stdout) == (1, True)
    assert b"need a local model" in done.stderr
    assert (await ana.call("instance.show", instance="log"))["version"] == "0.1.0"


async def test_an_archive_larger_than_other_requests_crosses_the_socket(stage, tmp_path):
    (ana,) = await stage.team("Ana")
    (scan := tmp_path / "scan.bin").write_bytes(content := os.urandom(3 << 20))
    await ana.call("instance.new", agent="assistant")
    await ana.json("instance", "put", "assistant", str(scan))
    await ana.json("instance", "get", "assistant", "scan.bin", "-o", str(tmp_path / "back"))
    assert (tmp_path / "back").read_bytes() == content
    done = await ana.cli("agent", "run", "assistant", "hello")
    assert (done.returncode, b"has no model" in done.stderr) == (1, True)
