import os
import threading

import pytest

from tests.providers.models.helpers import Hub, quietly, save, tiny_llama
from waypost.providers.models.pull import pull


@pytest.fixture(scope="session")
def llm_extra():
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # As in the child, for a busy machine.
    pytest.importorskip("llama_cpp", reason="the llm extra is not installed")


@pytest.fixture(scope="session")
def tiny_gguf(llm_extra, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        return pull(str(save(tiny_llama(), folder / "tiny")), quietly)


@pytest.fixture
def cache(llm_extra, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def hub(cache, monkeypatch):
    with Hub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        yield hub
        hub.shutdown()
