import pytest

from tests.providers.models.tools import REMIND, SEND, TEXT, tool
from waypost.daemon.agent.planning.calls import _REPORT
from waypost.daemon.mail.actions import SendMessage
from waypost.daemon.mail.reminders import Reminders
from waypost.providers.contract.models import Tool

KETTLE = tool("kettle.boil", "Boil the kettle for tea.", {})
CROWD = [tool(f"widget{n}.spin", "Spin a widget.", {"speed": TEXT}) for n in range(200)]


@pytest.fixture
def offered(llm_extra):
    from waypost.providers.models.decoder.offers import Offers
    from waypost.providers.models.decoder.words import split

    return lambda request, tools: [list(o.tools) for o in Offers(tools).in_turn(split(request))]


def test_tools_without_examples_leave_the_others_as_they_were(offered):
    assert offered("Tell Ivo hello", [*CROWD, SEND, KETTLE, REMIND]) == [[SEND, REMIND]]


def test_such_a_tool_is_tried_first_only_if_the_request_is_clearly_for_it(offered):
    tools = [*CROWD, SEND, KETTLE]
    assert offered("Boil the kettle", tools) == [[KETTLE], [SEND]]
    assert offered("Tell Ivo to boil the kettle at six sharp, slowly", tools) == [[SEND], [KETTLE]]


def test_few_of_many_are_shown(offered):
    [tools] = offered("Time for tea", [*CROWD, KETTLE])
    assert KETTLE in tools
    assert len(tools) == 5


@pytest.mark.parametrize(
    ("text", "favourite"),
    [
        ("tell Maya the tank level", "sensor.report"),
        ("Let Maya know how full the tank is", "sensor.report"),
        ("Tell Maya the tank is leaking", "message.send"),
        ("Tell Maya the tank level is low", "message.send"),
        ("Let Boris know the gate is open", "message.send"),
        ("Remind me to text Boris tonight", "reminder.create"),
        ("Show me the way to Lisbon", "none"),
    ],
)
def test_what_a_new_nodes_examples_favour_before_the_model_is_asked(llm_extra, text, favourite):
    from waypost.providers.models.decoder.offers import Offer
    from waypost.providers.models.decoder.words import split

    tools = [
        Tool(action.name, action.summary, action.arguments.model_json_schema(), action.examples)
        for action in (SendMessage, Reminders)
    ]
    words, entities = split(text, ["Maya", "tank"]), {"contact": ["Maya"], "sensor": ["tank"]}
    options = Offer([*tools, _REPORT]).options(words, entities)
    assert min(options, key=lambda option: option.price).written == favourite
