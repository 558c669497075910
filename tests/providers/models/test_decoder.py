import random

import pytest

from tests.providers.models.helpers import quietly
from tests.providers.models.tools import CONTACTS, REMIND, SEND, VALVE, prompt
from waypost.providers.contract.models import Call, Prompt
from waypost.providers.models.pull import pull


def decoder(path):
    from waypost.providers.models.decoder.calls import propose
    from waypost.providers.models.decoder.llama import Llama

    llama = Llama(path)
    return lambda prompt: propose(llama, prompt)


@pytest.fixture(scope="module")
def propose(llm_extra):
    return decoder(pull("HuggingFaceTB/SmolLM2-135M-Instruct", quietly))


def test_even_a_model_of_random_weights_proposes_only_valid_calls(tiny_gguf, monkeypatch):
    # Every word surprises such a model, so at the usual price it would copy none.
    monkeypatch.setattr("waypost.providers.models.decoder.spans.CONTENT_PRICE", 1000)
    propose = decoder(tiny_gguf)
    chance = random.Random(7)
    pieces = [*CONTACTS, "tell", "3", "99", "2.5", "?", "hi,", '"', "\n", "\0", "\ud800", "<|end|>"]
    settled = set()
    for tool in SEND, REMIND, VALVE:
        for _ in range(20):
            request = " ".join(chance.choices(pieces, k=chance.randrange(8)))
            if call := propose(Prompt(request, [tool], {"contact": CONTACTS})):
                assert sorted([*call.args, *call.missing]) == sorted(tool.parameters["required"])
                allowed = {"to": CONTACTS, "valve": [3], "state": ["open", "shut"]}
                for name, value in call.args.items():
                    assert value in allowed.get(name, request)
                    assert name == "state" or str(value) in request
                settled.update(call.args)
    assert settled >= {"to", "text", "state"}


@pytest.mark.model
@pytest.mark.parametrize(
    ("text", "to", "message"),
    [
        ("Let Maya know the north gate is open", "Maya", "the north gate is open"),
        ("tell daniela the well is dry", "Daniela", "the well is dry"),
        ("Tell Daniel that Daniela has the map", "Daniel", "Daniela has the map"),
        ("Message Ana Silva we leave at dawn.", "Ana Silva", "we leave at dawn"),
        ("Tell Олег the road is clear", "Олег", "the road is clear"),
    ],
)
def test_a_message(propose, text, to, message):
    assert propose(prompt(text)) == Call("message.send", {"to": to, "text": message}, [])


@pytest.mark.model
@pytest.mark.parametrize(
    "text",
    [
        "Tell Boris the well is dry",
        "Tell Ana the well is dry",
        "Tell Danielle that Daniel has the map",
        "Tell Boris that Maya has the map",
        "Tell Maya or Daniel the well is dry",
    ],
)
def test_a_recipient_is_never_guessed(propose, text):
    assert propose(prompt(text)).missing == ["to"]


@pytest.mark.model
def test_a_relative_of_a_contact_is_not_that_contact(propose):
    call = propose(prompt("Tell Maya's brother the well is dry"))
    assert call is None or call.missing == ["to"]


@pytest.mark.model
@pytest.mark.parametrize(
    ("text", "when"),
    [
        ("Remind me to close the gate tomorrow at 4 pm", {"when": "tomorrow at 4 pm"}),
        ("Remind me in 10 minutes to close the gate", {"when": "in 10 minutes"}),
        ("Remind me to close the gate", {}),
    ],
)
def test_a_reminder(propose, text, when):
    args, missing = {"text": "close the gate"} | when, [] if when else ["when"]
    assert propose(prompt(text)) == Call("reminder.create", args, missing)


@pytest.mark.model
def test_numbers_and_enums_follow_the_schema(propose):
    assert propose(prompt("Shut valve 5")).args == {"valve": 5, "state": "shut"}
    assert propose(prompt("Open valve 12")).missing == ["valve"]


@pytest.mark.model
def test_no_tool_fits(propose):
    assert propose(prompt("What is the capital of Peru?")) is None
