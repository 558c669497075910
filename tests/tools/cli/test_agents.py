import json
import os

from click.testing import CliRunner

from waypost.tools.cli import main


def test_from_a_new_folder_to_an_instance_on_another_node(tmp_path, monkeypatch):
    def waypost(home, *words, status=0):
        done = CliRunner().invoke(main, ["--home", home, *words], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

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
    waypost("a", "instance", "delete", "ridge")
    assert "There are none" in waypost("a", "instance", "list")
    waypost("b", "instance", "import", "ridge.instance")
    assert "pump.md" in waypost("b", "instance", "search", "ridge", "seals")
    assert waypost("b", "instance", "get", "ridge", "pump.md") == "The seal is \\x1b[2J 40 mm.\n"

    (tmp_path / "field-notes" / "keys").symlink_to(tmp_path / "pump.md")
    assert "is a link" in waypost("b", "agent", "import", "field-notes", status=1)


async def test_an_archive_larger_than_other_requests_crosses_the_socket(stage, tmp_path):
    (ana,) = await stage.team("Ana")
    (scan := tmp_path / "scan.bin").write_bytes(content := os.urandom(3 << 20))
    await ana.call("instance.new", agent="assistant")
    await ana.json("instance", "put", "assistant", str(scan))
    await ana.json("instance", "get", "assistant", "scan.bin", "-o", str(tmp_path / "back"))
    assert (tmp_path / "back").read_bytes() == content
    done = await ana.cli("agent", "run", "assistant", "hello")
    assert (done.returncode, b"has no model" in done.stderr) == (1, True)
