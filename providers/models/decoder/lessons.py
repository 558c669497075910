"""Examples that belong to no action on offer. Their tools are made up and are never proposed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...contract.models import Call, Example, Tool

NO_TOOL = Tool(
    "none",
    "Anything else.",
    {},
    [
        Example("How tall is the Eiffel Tower?", {}),
        Example("order me a large pizza", {}),
        Example("Tell me a joke", {}),
        Example("I have to be in Lyon by 5, which train should I take?", {}),
        Example("Put on a film for the kids", {}),
        Example("what is the price of gold right now", {}),
        Example("Are there any shops open near the station?", {}),
        Example("stop the video", {}),
        Example("tell me who wrote this book", {}),
        Example("I want to hear some jazz", {}),
        Example("How long is the drive to the coast?", {}),
        Example("thanks, that is all", {}),
        Example("Is it going to rain this weekend?", {}),
        Example("I need to be at the port by noon, is there time?", {}),
        Example("find me a good recipe for tonight", {}),
        Example("Switch on the porch light", {}),
        Example("call a taxi for 8 am", {}),
        Example("show me the way to the nearest bank", {}),
        Example("let me know the football score", {}),
        Example("I would like to watch something funny", {}),
        Example("Can you buy two tickets for Saturday?", {}),
        Example("check whether the pass is open", {}),
        Example("what time is it in Lima?", {}),
        Example("make the screen brighter", {}),
    ],
)


@dataclass(frozen=True, slots=True)
class Lesson:
    """Shows how to call a tool that has no examples of its own."""

    tools: Sequence[Tool]
    request: str
    call: Call | None


def _tool(name: str, description: str, required: int, **properties: dict[str, Any]) -> Tool:
    schema = {"type": "object", "properties": properties, "required": [*properties][:required]}
    return Tool(name, description, schema)


def _of(kind: str, description: str, **more: Any) -> dict[str, Any]:
    return {"type": kind, "description": description, **more}


_FERRY = _tool(
    "ferry.find_crossing",
    "Find ferry crossings between two ports.",
    3,
    origin=_of("string", "The port of departure."),
    destination=_of("string", "The port of arrival."),
    passengers=_of("integer", "How many people travel."),
    with_vehicle=_of("boolean", "Whether a car comes too."),
    operator=_of("string", "The ferry company."),
)
_SEED = _tool(
    "estimate_seed",
    "Estimate the seed needed to sow a field.",
    3,
    crop=_of("string", "The name of the crop."),
    width=_of("integer", "The field's width in metres."),
    length=_of("integer", "The field's length in metres."),
    loss_rate=_of("number", "The share lost to birds."),
    row_gap=_of("integer", "The gap between rows."),
)
_TIDE = _tool(
    "get_tide_times",
    "Get the times of high and low tide at a harbour.",
    1,
    harbour=_of("string", "The name of the harbour."),
    date=_of("string", "The day to look up."),
    unit=_of("string", "The unit of height.", enum=["metres", "feet"]),
)
_CHART = _tool(
    "chart.draw",
    "Draw a chart of some values.",
    3,
    values=_of("array", "The values to plot.", items={"type": "number"}),
    labels=_of("array", "A label for each value.", items={"type": "string"}),
    style=_of("string", "The kind of chart.", enum=["line", "bar", "pie"]),
    show_grid=_of("boolean", "Whether to draw a grid."),
)

LESSONS = [
    Lesson(
        [_TIDE, _FERRY],
        "Is there a ferry to Port Ellen from Kennacraig for two people with a car?",
        Call(
            _FERRY.name,
            {
                "origin": "Kennacraig",
                "destination": "Port Ellen",
                "passengers": 2,
                "with_vehicle": True,
            },
        ),
    ),
    Lesson([_SEED], "When is the best time to harvest a field of oats?", None),
    Lesson(
        [_CHART],
        "Make a bar chart of 4, 7.5 and 12 for 'Hens', 'Ducks' and 'Geese'.",
        Call(
            _CHART.name,
            {"values": [4, 7.5, 12], "labels": ["Hens", "Ducks", "Geese"], "style": "bar"},
        ),
    ),
    Lesson([_TIDE], "How deep is the harbour at Bergen?", None),
    Lesson(
        [_SEED],
        "How much winter barley seed do I need for a field 120m long and 45m wide if I lose 15%?",
        Call(_SEED.name, {"crop": "winter barley", "width": 45, "length": 120, "loss_rate": 0.15}),
    ),
    Lesson(
        [_TIDE],
        "What time is high tide at the St Ives harbour next Sunday?",
        Call(_TIDE.name, {"harbour": "St Ives", "date": "next Sunday"}),
    ),
]
