import json

from tests.tools.cli.virtual import attach, waypost
from waypost.tools.bench.world import World


def test_an_operation_takes_text_and_json_and_names_a_bad_value(tmp_path, monkeypatch):
    ana = attach(monkeypatch, World(tmp_path).team("Ana", "Maya")[0])
    for text in ("1", "2"):
        args = json.dumps({"to": "Maya", "text": text})
        waypost(f"rpc step.run action=message.send 'args:={args}'")
    [sent] = json.loads(waypost("rpc mail.outbox limit=1"))
    assert sent["text"] == "2"
    assert "what follows args:= is not JSON" in waypost("rpc step.run args:={", status=2)
    assert "there is no operation 'mail.nothing'" in waypost("rpc mail.nothing", status=1)
    assert "try mail.inbox" in waypost("rpc mail.inbx", status=1)
    assert "is not JSON" in waypost(f"rpc status x:={'[' * 100_000}", status=2)
    assert "is not NAME=VALUE" in waypost("rpc mail.inbox =3", status=2)
    ana.call("app.install", name="inventory", inputs={})
    assert waypost("rpc app.export name=inventory") == "item,quantity,unit,minimum,place,at,by\n"
    ana.stop()
