import os

import pytest
import trio

from waypost.providers.contract.actions import Permit
from waypost.providers.contract.errors import Refusal
from waypost.providers.notifiers import OwnCommand, Showing, TermuxNotification

PERMIT = Permit("step", "owner", 1)
ODD = Showing(alert="abc", text="-x $(touch made) `id` ; 火\n'", urgent=True)


async def test_the_text_goes_on_standard_input_and_nowhere_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    termux = tmp_path / "termux-notification"
    termux.write_text('#!/bin/sh\ncat > shown; echo "$@" > words\n')
    termux.chmod(0o755)
    await TermuxNotification().execute(PERMIT, ODD)
    await OwnCommand('cat > "$WAYPOST_ALERT-$WAYPOST_URGENT"').execute(PERMIT, ODD)
    await OwnCommand(["tee", "a file"]).execute(PERMIT, ODD)
    for name in ("shown", "abc-1", "a file"):
        assert (tmp_path / name).read_text() == ODD.text + "\n"
    assert (
        (tmp_path / "words").read_text().startswith("--id waypost-abc --title Waypost --priority")
    )
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("command", "why"), [("exit 3", "status 3"), (["/no/such"], "/no/such: No such")]
)
async def test_a_failure_names_its_cause(command, why):
    with pytest.raises(Refusal, match=why):
        await OwnCommand(command).execute(PERMIT, ODD)


async def test_a_hang_is_ended_with_its_children(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = trio.lowlevel.FdStream(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK))
    command = OwnCommand(f"sleep 600 > {pipe} & wait")
    command.patience_s = 0.5
    with pytest.raises(Refusal, match="took over"):
        await command.execute(PERMIT, ODD)
    with trio.fail_after(30):
        assert await reader.receive_some() == b""
    reader.close()
