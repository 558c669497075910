"""What holds whatever the model: one that is random, or one that writes what it is told to."""

import random
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from tests.providers.models.tools import CONTACTS, REMIND, SEND, VALVE
from waypost.providers.contract.models import ENTITY, Call, Example, Prompt, Tool

np = pytest.importorskip("numpy", reason="the llm extra is not installed")
jsonschema = pytest.importorskip("jsonschema")


class Line(BaseModel):
    item: str
    count: int = Field(gt=0, le=50)


class Place(BaseModel):
    name: str = Field(pattern="^[A-Z]")
    at: tuple[float, float] | None = None


class Order(BaseModel):
    lines: list[Line] = Field(min_length=1)
    place: Place
    speed: Literal["slow", "fast"] = "slow"
    wrapped: bool | None = None
    tags: set[str] = Field(set(), max_length=2)


class Tree(BaseModel):
    label: int | str
    children: list["Tree"] = []


def tool(properties, **more):
    return Tool("order", "Order goods.", {"type": "object", "properties": properties} | more)


ORDER = Tool("order", "Order goods.", Order.model_json_schema())
TREE = Tool("order", "Order goods.", Tree.model_json_schema())
EITHER = tool({"a": {"type": "integer"}, "b": {}}, oneOf=[{"required": ["a"]}, {"required": ["b"]}])
GROUP = tool(
    {"to": {"type": "array", "items": {"type": "string", ENTITY: "contact"}}}, required=["to"]
)
GRID = tool({"rows": {"type": "array", "items": {"type": "array", "items": {"type": "integer"}}}})


class Model:
    """A token is a byte. `logits` is given the text since the request."""

    def __init__(self, logits):
        self._logits = logits

    def tokens(self, text):
        return list(text.encode(errors="replace"))

    def begin(self, shared, own):
        self.prefix = shared + own
        return []

    def foresee(self, context, guess):
        pass

    def after(self, tokens):
        logits = self._logits(bytes(tokens).partition(b"\nAction:")[2])
        return logits - np.logaddexp.reduce(logits)

    def along(self, context, run):
        return (self.after([*context, *run[: n + 1]]) for n in range(len(run)))


def propose(model, request, *tools):
    from waypost.providers.models.decoder.calls import Decoder

    return Decoder(model).propose(Prompt(request, tools, {"contact": CONTACTS}))


def writing(*values):
    """Certain of the tool `order`, then of these values in turn."""

    def logits(text):
        *done, line = text.split(b"\n")
        wanted = f" {['order', *values, *'?' * 99][len(done)]}\n".encode()
        written = line.partition(b":")[2] if done else line
        scores = np.zeros(256)
        if wanted.startswith(written):
            scores[wanted[len(written)]] = 40
        return scores

    return Model(logits)


@pytest.mark.parametrize("offered", [SEND, REMIND, VALVE, ORDER, TREE, EITHER, GROUP, GRID])
def test_a_random_model_proposes_only_valid_calls(offered):
    from waypost.providers.models.decoder.schemas import inlined

    chance, noise = random.Random(7), np.random.default_rng(7)
    pieces = [
        *CONTACTS,
        "order",
        "3",
        "99",
        "2.5",
        "two",
        "?",
        "hi,",
        '"',
        "(",
        "\n",
        "\0",
        "\ud800",
    ]
    schema = inlined(offered.parameters)
    settled = 0
    for _ in range(60):
        request = " ".join(chance.choices(pieces, k=chance.randrange(10)))
        if call := propose(Model(lambda _: noise.normal(0, 3, 256)), request, offered):
            settled += bool(call.args)
            jsonschema.validate(call.args, {"properties": schema["properties"]})
            assert set(schema.get("required", ())) <= {*call.args, *call.missing}
            if not call.missing:
                jsonschema.validate(call.args, offered.parameters)
            assert call.args.get("text", "") in request
            to = call.args.get("to", [])
            assert all(
                n in CONTACTS and n in request for n in ([to] if isinstance(to, str) else to)
            )
    assert settled


def test_lists_objects_and_optional_arguments():
    request = "Order two sacks of rye flour and 12 candles, fast, to 'High Camp' at 46.5, -7.25"
    model = writing("rye flour", 2, "candles", 12, "?", "?", "High Camp", 46.5, -7.25, "fast")
    assert propose(model, request, ORDER) == Call(
        "order",
        {
            "lines": [{"item": "rye flour", "count": 2}, {"item": "candles", "count": 12}],
            "place": {"name": "High Camp", "at": [46.5, -7.25]},
            "speed": "fast",
        },
        [],
    )


def test_a_list_of_lists():
    call = propose(writing("1, 12", "3, 4"), "order [[1, 12], [3, 4]]", GRID)
    assert call.args == {"rows": [[1, 12], [3, 4]]}


def test_an_object_that_lacks_a_part_is_asked_for():
    call = propose(writing("candles", "?", "?", "?", "Camp"), "Order 99 candles to Camp", ORDER)
    assert call == Call("order", {"place": {"name": "Camp"}}, ["lines"])


@pytest.mark.parametrize(("other", "args"), [("Zoë", {"to": ["Maya", "Zoë"]}), ("Boris", {})])
def test_a_stranger_is_not_dropped_from_a_list_of_names(other, args):
    assert propose(writing(f"Maya, {other}"), f"order for Maya and {other}", GROUP).args == args


def test_a_contacts_relative_is_not_the_contact_named_earlier():
    call = propose(writing("Maya's"), "Maya is ill, order for Maya's mother", GROUP)
    assert call.missing == ["to"]


@pytest.mark.parametrize(
    "part", [{"type": "text"}, {"$ref": "#/nowhere"}, {"$ref": "other.json"}, {"pattern": "("}, 7]
)
def test_a_tool_with_a_broken_schema_is_left_out(part):
    broken = Tool("broken", "Order goods.", {"properties": {"a": part}})
    model = writing(3)
    assert propose(model, "order 3", broken, EITHER).args == {"a": 3}
    assert "broken" not in model.prefix


def test_examples_are_shown_as_the_model_is_to_write():
    args = {"lines": [{"item": "oats", "count": 3}], "place": {"name": "Camp"}, "tags": ["a", "b"]}
    model = writing()
    propose(model, "order", Tool("order", "", ORDER.parameters, [Example("Get oats", args)]))
    assert (
        "Request: Get oats\nAction: order\nlines.1.item: oats\nlines.1.count: 3\n"
        "lines.2.item: ?\nlines.2.count: ?\nplace.name: Camp\nplace.at.1: ?\nplace.at.2: ?\n"
        "speed: ?\nwrapped: ?\ntags: a, b\n"
    ) in model.prefix
