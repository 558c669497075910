"""With a real model. `test_valid_calls` has what must hold whatever the model."""

import pytest

from tests.providers.models.helpers import quietly
from tests.providers.models.tools import prompt
from waypost.providers.contract.models import Call, Prompt, Tool
from waypost.providers.models.pull import pull


@pytest.fixture(scope="module")
def propose(llm_extra, tmp_path_factory):
    from waypost.providers.models.decoder.calls import Decoder
    from waypost.providers.models.decoder.llama import Llama

    model = pull("HuggingFaceTB/SmolLM2-135M-Instruct", quietly)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        return Decoder(Llama(model)).propose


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
@pytest.mark.parametrize("text", ["What is the capital of Peru?", "tell me what time it is"])
def test_no_tool_fits(propose, text):
    assert propose(prompt(text)) is None


@pytest.mark.model
def test_a_long_message_is_not_cut(propose):
    text = (
        "the zinc kettle, 14 quinces and Uncle Xerxes' tuba went upriver. " * 4 + "Did they land?"
    )
    assert propose(prompt(f"Tell Maya {text}")).args["text"].rstrip("?") == text.rstrip("?")


WATER = Tool(
    "garden.water",
    "Water some beds in the garden.",
    {
        "type": "object",
        "properties": {
            "beds": {"type": "array", "items": {"type": "integer"}, "description": "The beds."},
            "minutes": {"type": "integer", "description": "How many minutes to water for."},
            "nozzle": {"enum": ["drip", "spray"]},
            "add_feed": {"type": "boolean", "description": "Whether to add plant feed."},
        },
        "required": ["beds", "minutes"],
    },
)


@pytest.mark.model
@pytest.mark.parametrize(
    ("text", "more"),
    [
        ("Water beds 3, 4 and 7 for twenty-five minutes", {}),
        (
            "Water beds 3, 4 and 7 for 25 minutes by spray, with feed",
            {"nozzle": "spray", "add_feed": True},
        ),
        ("Water beds 3, 4 and 7 for 25 minutes without feed", {"add_feed": False}),
    ],
)
def test_a_tool_without_examples(propose, text, more):
    call = propose(Prompt(text, [WATER]))
    assert call == Call(WATER.name, {"beds": [3, 4, 7], "minutes": 25} | more, [])


@pytest.mark.model
def test_a_tool_without_examples_is_not_forced_on_a_request(propose):
    assert propose(Prompt("Who painted the 12 sunflowers in 1888?", [WATER])) is None
