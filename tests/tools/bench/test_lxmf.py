from importlib.util import find_spec

import pytest
from click.testing import CliRunner

from waypost.tools.bench import NEED_AN_EXTRA, lxmf_air
from waypost.tools.cli import main

TEXT = "the north gate is open"


def test_without_the_extra_it_is_skipped_with_the_mend(monkeypatch):
    monkeypatch.setitem(NEED_AN_EXTRA, "lxmf", "a_package_that_is_absent")
    result = CliRunner().invoke(main, ["bench", "lxmf", "--json"])
    assert (result.exit_code, result.stdout.strip()) == (0, "[]")
    assert "pip install '.[lxmf]'" in result.stderr


@pytest.mark.skipif(not find_spec("LXMF"), reason="needs the lxmf extra")
async def test_lxmf_is_charged_for_one_packet_and_its_proof_and_no_more(tmp_path):
    aired = await lxmf_air.lxmf_direct(tmp_path, [TEXT] * 2, "OPPORTUNISTIC")
    # Header, ephemeral key, IV and MAC around 128 padded bytes; then a header and a signature.
    assert aired["mail"].size_bytes == (19 + 32 + 16 + 32 + 128) + (19 + 64)


def test_waypost_is_charged_for_the_way_back_through_the_store_too():
    direct, stored = lxmf_air.waypost_direct([TEXT]), lxmf_air.waypost_stored([[TEXT]])
    assert stored.size_bytes > 2 * direct.size_bytes > 2 * len(TEXT)
