import json

import pytest
from click.testing import CliRunner

from waypost.providers.contract.errors import Refusal
from waypost.tools.cli.drill import drill

FIXED = {"sent", "delivered", "receipted", "duplicates", "false_receipts", "airtime_s", "max_duty"}
FIXED |= {"latency_p50_s", "latency_p95_s"}


def call(*words):
    return CliRunner().invoke(drill, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "trace.tsv").write_text("0 CONN a b up\n")
    (tmp_path / "mail.csv").write_text("at_s,from,to,ttl_s,text\n5,a,b,600,hi\n9,a,c,600,hi\n")
    path = tmp_path / "pair.toml"
    path.write_text('duration_s = 600\ncontacts = "trace.tsv"\nmessages = "mail.csv"\n')
    return path


def test_json_has_the_fixed_fields_and_notes_go_to_stderr(file):
    result = call("run", file, "--json", "--preset", "short_turbo")
    score = json.loads(result.stdout)
    assert set(score) >= FIXED and (score["sent"], score["delivered"]) == (2, 1)
    assert "runs SHORT_TURBO as LONG_FAST" in result.stderr
    assert "meet nobody in the trace: c" in result.stderr


@pytest.mark.parametrize("choice", [("--region", "EU_866"), ("--preset", "NARROW_FAST")])
def test_what_the_firmware_lacks_is_refused(file, choice):
    with pytest.raises(Refusal, match=f"{choice[1]}, which its firmware .* came with 2.8"):
        call("run", file, *choice)
    assert call("run", file, *choice, "--firmware", "2.8").exit_code == 0


def test_stock_radios_are_named_in_the_conditions_and_join_two_nodes(file):
    (file.parent / "trace.tsv").write_text("0 CONN a mast up\n0 CONN mast b up\n")
    file.write_text(file.read_text() + 'stock_radios = ["Mast"]\n')
    assert "3 nodes and 1 stock radio for" in call("run", file).stdout
    scores = json.loads(call("compare", file, "--json").stdout)
    assert [(each["possible"], each["delivered"]) for each in scores] == [(1, 1)] * 4


def test_options_override_the_file(file):
    assert json.loads(call("run", file, "--json", "--loss", 1).stdout)["delivered"] == 0
    assert call("run", file, "--loss", 2).exit_code == 2


def test_compare_prints_each_router_and_writes_a_report(file):
    page = file.with_suffix(".html")
    assert "EPIDEMIC" in call("compare", file, "--report", page).stdout
    assert "<svg" in page.read_text()


def test_a_listed_scenario_runs_and_an_unknown_one_is_refused():
    name = json.loads(call("list", "--json").stdout)[0]["name"]
    assert "Delivered" in call("run", name, "--duration-s", 3600).stdout
    with pytest.raises(Refusal, match="one of valley"):
        call("run", "vally")
