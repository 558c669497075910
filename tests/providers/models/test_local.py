import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest
import trio

from tests.providers.models.tools import prompt
from waypost.providers.contract.errors import Refusal
from waypost.providers.models.local import LocalModel

pytestmark = pytest.mark.usefixtures("cache")

HELLO = prompt("Tell Maya hello")


@asynccontextmanager
async def running(path, **options):
    model = LocalModel(path, **options)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(model.run)
        yield model
        nursery.cancel_scope.cancel()


def is_alive(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


async def until(condition):
    with trio.fail_after(60):
        while not condition():
            await trio.sleep(0.01)


async def refusal(model, question=HELLO):
    with pytest.raises(Refusal) as caught:
        await model.propose(question)
    return caught.value.code


def test_importing_it_loads_nothing_heavy():
    script = "import sys, waypost.providers.models.local, waypost.providers.models.pull\n"
    script += "print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "llama_cpp", "huggingface_hub"} & set(loaded)


async def test_it_loads_on_demand_keeps_its_prefix_and_ends_with_its_owner(tiny_gguf):
    async with running(tiny_gguf) as model:
        assert not model.loaded
        first, second = await model.propose(HELLO), await model.propose(HELLO)
        assert second.tokens < first.tokens / 2
        pid = model.pid
        assert os.getpriority(os.PRIO_PROCESS, pid) == min(19, os.nice(0) + 10)
    assert not is_alive(pid)


async def test_it_unloads_when_idle_and_then_sets_no_timer(tiny_gguf):
    async with running(tiny_gguf, idle_s=0.05) as model:
        for _ in range(2):
            await model.propose(HELLO)
            pid = model.pid
            await until(lambda pid=pid: not Path(f"/proc/{pid}").exists())
            await trio.sleep(0.05)
            assert not model.loaded
            assert trio.lowlevel.current_statistics().seconds_to_next_deadline == float("inf")


async def test_a_new_process_takes_the_prefix_from_disk(tiny_gguf):
    answers = []
    for _ in range(2):
        async with running(tiny_gguf) as model:
            answers.append(await model.propose(HELLO))
    assert answers[1].call == answers[0].call
    assert answers[1].tokens < answers[0].tokens / 2


async def test_only_the_first_reading_of_the_tools_tells_of_progress(tiny_gguf):
    steps = []
    async with running(tiny_gguf) as model:
        await model.propose(HELLO, lambda: steps.append("first"))
        await model.propose(HELLO, lambda: steps.append("second"))
    assert len(steps) > 2
    assert set(steps) == {"first"}


async def test_requests_take_turns(tiny_gguf):
    answers = []

    async def ask():
        answers.append(await model.propose(HELLO))

    async with running(tiny_gguf) as model, trio.open_nursery() as nursery:
        for _ in range(4):
            nursery.start_soon(ask)
    assert answers[0].tokens > answers[1].tokens == answers[2].tokens == answers[3].tokens


async def test_cancelling_kills_a_hung_child(tiny_gguf):
    async with running(tiny_gguf) as model:
        before = await model.propose(HELLO)
        os.kill(pid := model.pid, signal.SIGSTOP)
        with trio.move_on_after(0.1):
            await model.propose(HELLO)
        assert not is_alive(pid)
        assert (await model.propose(HELLO)).call == before.call


async def test_a_crash_is_a_refusal_and_the_next_request_works(tiny_gguf):
    async def crash():
        await until(lambda: model.loaded)
        os.kill(model.pid, signal.SIGKILL)

    async with running(tiny_gguf) as model, trio.open_nursery() as nursery:
        nursery.start_soon(crash)
        assert await refusal(model) == "model_crashed"
        assert (await model.propose(HELLO)).tokens


async def test_a_busy_child_dies_with_a_killed_parent(tiny_gguf):
    # A thousand such requests are minutes of work, all of it already handed over.
    script = """if True:
        import os, subprocess, sys
        from tests.providers.models.tools import prompt
        from waypost.providers.models import pipe
        child = subprocess.Popen(pipe.command(sys.argv[1]), stdin=subprocess.PIPE)
        print(child.pid, flush=True)
        for number in range(1000):
            child.stdin.write(pipe.encode(prompt(f"{number} " * 500)))
        child.wait()
    """
    command, root = [sys.executable, "-c", script, tiny_gguf], Path(__file__).parents[3]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=root) as parent:
        pid = parent.stdout.readline()
        next(line for line in parent.stdout if b'"call"' in line)
        parent.kill()
        await until(lambda: not is_alive(int(pid)))
        assert len(parent.stdout.readlines()) < 100


@pytest.mark.parametrize("request_text", ["x" * 2001, "🌲" * 2000], ids=["characters", "tokens"])
async def test_an_overlong_request(tiny_gguf, request_text):
    async with running(tiny_gguf) as model:
        assert await refusal(model, prompt(request_text)) == "request_too_long"
        assert (await model.propose(HELLO)).tokens


async def test_a_missing_or_damaged_file(tiny_gguf, tmp_path):
    async with running(tmp_path / "t.gguf") as model:
        assert await refusal(model) == "invalid_model"
        (tmp_path / "t.gguf").write_bytes(tiny_gguf.read_bytes()[:-100])
        assert await refusal(model) == "invalid_model"
        assert not model.loaded


async def test_without_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    assert await refusal(LocalModel(tmp_path / "t.gguf")) == "missing_extra"
