import pytest

from tests.daemon.agent.test_model_servers import server as server
from tests.daemon.serve.aap.helpers import App, Obedient, equip
from tests.daemon.serve.clients.helpers import serving
from waypost.daemon.agent.thinking.model_host import ModelHost


@pytest.fixture
def model(monkeypatch):
    model = Obedient()
    monkeypatch.setattr(ModelHost, "propose", model.propose)
    monkeypatch.setattr(ModelHost, "write", model.write)
    return model


@pytest.fixture
async def hub(tmp_path, model, caplog):
    async with serving(tmp_path / "hub") as served:
        yield await equip(served)
    assert not [each for each in caplog.get_records("call") if each.exc_info]


@pytest.fixture
async def app(hub):
    return await App.new(hub, "message.send", "note.write", "note.find", "status.read")
