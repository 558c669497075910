import json

import pytest
from click.testing import CliRunner

from tests.providers.models.helpers import quietly, save, tiny_llama
from waypost.daemon.kernel.home import Home
from waypost.providers.contract.errors import Refusal
from waypost.providers.models.pull import pull
from waypost.tools.cli.eval import eval

PING = {"name": "ping", "description": "", "parameters": {"type": "dict", "properties": {}}}
LEADERBOARD = {"question": [[{"content": "Ping"}]], "function": [PING], "ground_truth": []}
REQUEST = {
    "request": "Tell Ivo hi",
    "expect": {"action": "message.send", "to": "Ivo", "text": "hi"},
}


@pytest.fixture
def score(tmp_path, monkeypatch):
    pytest.importorskip("llama_cpp", reason="the llm extra is not installed")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for module in "providers.models.decoder.llama", "tools.evaluation.stock":
        monkeypatch.setattr(f"waypost.{module}.threads", lambda: 1)
    model = pull(str(save(tiny_llama(), tmp_path / "tiny")), quietly)

    def score(rows, *options):
        (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
        words = [str(tmp_path / "cases.jsonl"), "--model", str(model), *options]
        return CliRunner().invoke(eval, words, obj=Home(tmp_path / "home"), catch_exceptions=False)

    return score


def test_both_ways_meet_each_case(score):
    result = score([LEADERBOARD] * 4, "--limit", "2", "--json")
    report = json.loads(result.stdout)
    tried = [(outcome["line"], outcome["way"]) for outcome in report["outcomes"]]
    assert tried == [(1, "waypost"), (1, "stock"), (3, "waypost"), (3, "stock")]
    ours, stock = report["ways"].values()
    assert report["time_ratio"] == ours["median_s"] / stock["median_s"]
    assert (ours["errors"], stock["errors"]) == (0, 0)
    assert "case 1 of 2" in result.stderr


def test_requests_are_offered_the_nodes_actions_even_before_init(score):
    title, _, row = score([REQUEST], "--no-stock").stdout.splitlines()
    assert (title, row.split()[0]) == ("tiny-Q8_0 on 1 case", "waypost")


def test_other_tools_can_be_offered(score, tmp_path):
    tools = tmp_path / "tools.json"
    tools.write_text(
        json.dumps(
            [PING | {"parameters": {}, "examples": [{"request": "Tell Ivo hi", "args": {}}]}]
        )
    )
    report = json.loads(score([REQUEST], "--tools", str(tools), "--no-stock", "--json").stdout)
    assert report["outcomes"][0]["call"]["tool"] == "ping"
    tools.write_text('[{"name": "ping"}]')
    with pytest.raises(Refusal, match="description: Field required"):
        score([REQUEST], "--tools", str(tools))


def test_the_stock_way_takes_a_closed_schema(score):
    closed = {"type": "dict", "properties": {"on": {"type": "boolean"}}, "required": ["on"]}
    ping = PING | {"parameters": closed | {"additionalProperties": False}}
    report = json.loads(score([LEADERBOARD | {"function": [ping]}], "--json").stdout)
    assert report["ways"]["stock"]["errors"] == 0
