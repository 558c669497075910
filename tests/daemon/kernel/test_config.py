import pytest

from waypost.daemon.kernel.config import Config, load_config, new_config
from waypost.providers.contract.errors import Refusal


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "config.toml").write_bytes(text.encode(encoding))
    return load_config(tmp_path / "config.toml")


def test_a_new_config_holds_the_defaults_that_its_comments_name(tmp_path):
    text = new_config('Zoë "🏔"', ["tcp://127.0.0.1:4403"])
    expected = Config(name='Zoë "🏔"', links=["tcp://127.0.0.1:4403"])
    uncommented = "\n".join(
        line.removeprefix("# ") for line in text.splitlines() if " = " in line or line[:1] == "["
    )
    assert load(tmp_path, text) == load(tmp_path, uncommented) == expected


def test_a_file_saved_on_windows_in_another_case_reads_the_same(tmp_path):
    text = 'Name = " Ana "\r\nROUTE_POLICY = "Direct Only"\r\n\r\n[Airtime]\r\nOwn = "30"\r\n'
    assert load(tmp_path, text, "utf-8-sig") == Config(
        name="Ana", route_policy="direct-only", airtime={"own": 30}
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('name = "A"\n\n[airtime]\n# own = 1\nown = -5', "line 5: airtime.own: should be greater"),
        ('name = "A"\nchanel = "x"', "line 2: chanel: is not a known name"),
        ('name = "A"\nlinks = ["ftp://x"]', "line 2: links.0: .*ftp"),
        ('name = "A"\nchannel = ', "not valid TOML"),
        ("name = Ana\n", "line 1"),
        ('name = "A"\nchannel =\xa0"x"', "line 2: .* the no-break space there"),
        ("links = " + "[" * 5000, "nested too deeply"),
        ('name = "A"\nName = "B"', "twice"),
        ("", "name: is required"),
    ],
)
def test_a_fault_names_its_file_line_and_field(tmp_path, text, cause):
    with pytest.raises(Refusal, match=f"config.toml.*{cause}"):
        load(tmp_path, text)
