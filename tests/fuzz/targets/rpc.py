"""JSON-RPC requests, through to every operation and action that a core runs by itself."""

import inspect
import json

from tests.daemon.agent.helpers import b64, skill, zipped
from tests.fuzz.hubs import hub
from tests.fuzz.trees import reshaped_json
from waypost.daemon.kernel.authority import OWNER
from waypost.daemon.serve import api
from waypost.daemon.serve.rpc.messages import answer
from waypost.mesh import Identity
from waypost.providers.contract.errors import Refusal

_NAME_THE_HOST = {"model.use", "model.connect"}
"""These, and the async ones, could reach a file, a program or a server. They are only bound."""

# A sound value for a parameter: by its operation or that one's family if need be, else by name.
_SOUND = {
    "to": "Ben",
    "who": "Ben",
    "name": "Ben",
    "new_name": "Benno",
    "text": "hello",
    "id": "@id",
    "action": "message.send",
    "args": {"to": "Ben", "text": "hi"},
    "limit": 5,
    "after": 1,
    "before": 90,
    "seq": 3,
    "instance": "log",
    "agent": "@farm/log",
    "words": "gate",
    "card": str(Identity(bytes(32)).card("Cleo")),
    "code": "@code",
    "policy": "direct-only",
    "add": ["Ben"],
    "allow": ["mail.inbox"],
    "content": b64("text"),
    "frames": [b64("G0")],
    "archive": b64(zipped(skill())),
    "time": 1_800_009_000.0,
    "type": "rain",
    "value": 2.5,
    "for_s": 600,
    "starts_in_s": 5,
    "per_s": 3600,
    "amount": 5,
    "airtime_s": 20,
    "since": 0,
    "halted": False,
    "happened": True,
    "on": True,
    "number": 1,
    "lifetime_s": 600,
    "values": {"n": 1},
    "input": {"n": 1},
    "cap_bytes": 99_999,
    "versions": [1],
    "hours": 2,
    "scope": "owner",
    "resource": "airtime",
    "ttl_s": 600,
    "when": "in 2 hours",
    "data": "MTI=",
    "sensor": "tank",
    "channel": "LongFast",
    "position": [1.5, 2.5],
    "kinds": ["mesh.sealed"],
    "app name": "inventory",
    "app inputs": {"team": "Ben"},
    "app surface": "radio",
    "app button": "stock",
    "app values": {"item": "rope", "quantity": "2"},
    "app csv": "item,quantity\nnails,5\n",
    "app.convert to": "english",
    "token name": "logger",
    "sensor name": "tank",
    "sensor.add name": "well",
    "sensor source": "!A1B2C3D5",
    "sensor field": "distance",
    "sensor scale": 2,
    "sensor offset": 1,
    "guest name": "Gus",
    "sensor stale_after_s": 600,
    "guest radio": "Gus",
    "guest groups": ["crew"],
    "group name": "crew",
    "team.group name": "cooks",
    "team radio": 101,
    "wake on": "07:00",
    "instance name": "a.md",
    "instance.new name": "two",
    "artifact name": "a.md",
    "grant to": ["Ben"],
    "grant tier": "ask",
    "token to": ["Ben"],
    "token.new name": "new",
    "contact.add name": "Cleo",
    "session messages": [{"role": "user", "content": "hi"}],
    "peer.call action": "sensor.read",
    "peer.call args": {"sensor": "tank"},
}


def seeds():
    for name, operation in api.OPERATIONS.items():
        yield _request(name, _sound(name, operation.parameters))
    for action in hub(True).node.core.executor.catalogue.each_action():
        name = action.name
        args = _sound(name, action.arguments)
        yield _request("step.run", {"action": name, "args": args, "idempotency_key": name})


def _sound(owner, model):
    found = {}
    for name, field in model.model_fields.items():
        keys = [f"{owner} {name}", f"{owner.partition('.')[0]} {name}", name]
        if known := [key for key in keys if key in _SOUND]:
            found[name] = _SOUND[known[0]]
        else:
            found[name] = "a" if field.is_required() else field.get_default()
    return found


def _request(method, params):
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return json.dumps(request, default=list).encode()


def reshape(data, random):
    request = json.loads(data)
    if random.random() < 0.05:
        return reshaped_json(data, random)
    params = json.loads(reshaped_json(json.dumps(request["params"]), random))
    return json.dumps(request | {"params": params}).encode()


def check(data):
    data = data.replace(b"@id", hub(True).step.encode()).replace(b"@code", hub(True).code.encode())
    with hub(True).trial() as node:
        raised = []

        async def dispatch(method, params):
            try:
                operation = api.find(method)
                if inspect.iscoroutinefunction(operation.handler) or method in _NAME_THE_HOST:
                    return bool(operation.bind(params))
                return node.call_as(OWNER.principal, method, **params)
            except Exception as error:
                raised.append(error)
                raise

        try:
            answer(dispatch, data).send(None)
        except StopIteration as stop:
            reply = stop.value
        if raised and not isinstance(raised[0], Refusal):
            raise raised[0]
        json.dumps(reply, allow_nan=False)
