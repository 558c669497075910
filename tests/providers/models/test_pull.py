import resource
import sys

import pytest

from tests.providers.models.helpers import quietly, save, tiny_llama
from waypost.providers.contract.errors import Refusal
from waypost.providers.models.pull import pull
from waypost.providers.models.sources import Remote, choose_gguf, parse


def refusal(source, progress=quietly):
    with pytest.raises(Refusal) as caught:
        pull(str(source), progress)
    assert "\n" not in str(caught.value)
    return caught.value.code


def finished(cache):
    return list(cache.glob("waypost/models/*/*.gguf"))


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        (" acme/tiny/ ", ""),
        ("https://huggingface.co/acme/tiny/tree/main", ""),
        ("hf.co/acme/tiny:q8_0", "q8_0"),
        ("acme/tiny/small/t.gguf", "small/t.gguf"),
        ("https://huggingface.co/acme/tiny/resolve/main/t.gguf?download=true", "t.gguf"),
    ],
)
def test_ways_to_name_a_repository(source, wanted):
    assert parse(source) == Remote("acme/tiny", wanted)


@pytest.mark.parametrize(
    ("wanted", "chosen"),
    [("", "t-Q4_K_M.gguf"), ("f16", "t-F16.gguf"), ("t-BF16.gguf", "t-BF16.gguf")],
)
def test_choice_of_quantisation(wanted, chosen):
    files = ["t-BF16.gguf", "t-F16.gguf", "mmproj-F16.gguf", "t-Q8_0.gguf", "t-Q4_K_M.gguf"]
    assert choose_gguf(Remote("acme/tiny", wanted), files) == chosen


def test_an_absent_quantisation_lists_those_on_offer():
    with pytest.raises(Refusal, match=r"t-Q8_0\.gguf"):
        choose_gguf(Remote("acme/tiny", "Q2_K"), ["t-Q8_0.gguf"])


def test_a_repository_is_converted_and_then_needs_no_hub(hub, cache, tiny_gguf):
    hub.repos["acme/tiny"] = tiny_llama()
    reports = []
    model = pull("acme/tiny", lambda *report: reports.append(report))
    assert model.read_bytes() == tiny_gguf.read_bytes()
    complete = {stage for stage, done, total in reports if done == total}
    assert complete >= {"Downloading model.safetensors", "Converting"}
    assert {file.name for file in model.parent.iterdir()} == {model.name, "lock"}
    hub.repos.clear()
    assert pull("Acme/Tiny", quietly) == model


def test_a_local_file_outlives_its_source(cache, tmp_path, tiny_gguf):
    source = tmp_path / "from a stick.gguf"
    source.write_bytes(tiny_gguf.read_bytes())
    model = pull(str(source), quietly)
    source.unlink()
    assert model.read_bytes() == tiny_gguf.read_bytes()


@pytest.mark.parametrize(("serves_ranges", "resumed_at"), [(True, 5000), (False, 0)])
def test_a_cut_download_resumes(hub, cache, tiny_gguf, serves_ranges, resumed_at):
    hub.repos["acme/tiny"] = {"t.gguf": tiny_gguf.read_bytes()}
    hub.serves_ranges = serves_ranges
    hub.tamper = lambda name, body: body[:5000]
    assert refusal("acme/tiny") == "no_network"
    assert not finished(cache)
    hub.tamper = lambda name, body: body
    assert pull("acme/tiny", quietly).read_bytes() == tiny_gguf.read_bytes()
    assert hub.downloads == [("t.gguf", 0), ("t.gguf", resumed_at)]


def test_an_interrupted_conversion_downloads_nothing_twice(hub, cache, tiny_gguf):
    def interrupt(stage, done, total):
        if stage == "Converting":
            raise KeyboardInterrupt

    hub.repos["acme/tiny"] = tiny_llama()
    with pytest.raises(KeyboardInterrupt):
        pull("acme/tiny", interrupt)
    assert not finished(cache)
    assert pull("acme/tiny", quietly).read_bytes() == tiny_gguf.read_bytes()
    assert len(hub.downloads) == len(hub.repos["acme/tiny"])


def test_a_corrupted_download_is_fetched_afresh(hub, tiny_gguf):
    hub.repos["acme/tiny"] = {"t.gguf": tiny_gguf.read_bytes()}
    hub.tamper = lambda name, body: body[:-4] + b"oops"
    assert refusal("acme/tiny") == "download_damaged"
    hub.tamper = lambda name, body: body
    assert pull("acme/tiny", quietly).read_bytes() == tiny_gguf.read_bytes()


@pytest.mark.parametrize(
    "settings", [{"model_type": "bert"}, {"rope_scaling": {"type": "longrope"}}]
)
def test_another_architecture_is_refused_before_its_weights_come(hub, settings):
    hub.repos["acme/other"] = tiny_llama(**settings)
    assert refusal("acme/other") == "unsupported_model"
    assert ("model.safetensors", 0) not in hub.downloads


@pytest.mark.parametrize("source", ["acme/absent", "a--b/c..d", "", "tiny", "models/t.gguf"])
def test_no_such_model(hub, source):
    assert refusal(source) == "unknown_model"


def test_no_network(hub):
    hub.shutdown()
    hub.server_close()
    assert refusal("acme/tiny") == "no_network"


@pytest.mark.parametrize("kept", [0, 100, -100])
def test_a_truncated_gguf(cache, tmp_path, tiny_gguf, kept):
    (tmp_path / "t.gguf").write_bytes(tiny_gguf.read_bytes()[:kept])
    assert refusal(tmp_path / "t.gguf") == "invalid_model"
    assert not finished(cache)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_truncated_file_in_a_folder(cache, tmp_path, name):
    files = tiny_llama()
    assert refusal(save(files | {name: files[name][:-10]}, tmp_path / "tiny")) == "invalid_model"


def test_no_room(cache, tiny_gguf):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        assert refusal(tiny_gguf) == "disk_full"
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not finished(cache)


def test_one_pull_of_a_model_at_a_time(cache, tiny_gguf):
    seconds = set()
    pull(str(tiny_gguf), lambda *_: seconds.add(refusal(tiny_gguf)))
    assert seconds == {"pull_running"}


def test_without_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    assert refusal(tmp_path) == "missing_extra"
