"""The objects of the Agent Application Protocol, version 3."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, StrictBool, Tag
from pydantic.alias_generators import to_camel

from ....providers.contract.errors import Refusal

VERSION = 3
MAX_TOOLS = 128

Name = Annotated[str, Field(min_length=1, max_length=256)]


class Stop(StrEnum):
    END_TURN = "end_turn"
    TOOL_USE = "tool_use"
    MAX_TOKENS = "max_tokens"
    REFUSAL = "refusal"
    ERROR = "error"


class Wire(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        alias_generator=to_camel,
        serialize_by_alias=True,
    )

    def to_json(self) -> dict[str, Any]:
        """Just as it came, but that an absent field is never null."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)


class Text(Wire):
    type: Literal["text"]
    text: str


class Thinking(Wire):
    type: Literal["thinking"]
    thinking: str


class ToolUse(Wire):
    type: Literal["tool_use"]
    tool_call_id: Name
    name: Name
    input: dict[str, Any]


def _no_image(block: object) -> object:
    if isinstance(block, dict) and block.get("type") == "image":
        raise ValueError("this node takes no images")
    return block


Block = Annotated[Text | Thinking | ToolUse, Discriminator("type"), BeforeValidator(_no_image)]
Content = Annotated[
    Annotated[str, Tag("text")] | Annotated[list[Block], Tag("blocks")],
    Discriminator(lambda content: "blocks" if isinstance(content, list) else "text"),
]


class _Spoken(Wire):
    content: Content

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(block.text for block in self.content if isinstance(block, Text))

    @property
    def calls(self) -> list[ToolUse]:
        blocks = [] if isinstance(self.content, str) else self.content
        return [block for block in blocks if isinstance(block, ToolUse)]


class System(_Spoken):
    role: Literal["system"]
    content: str


class User(_Spoken):
    role: Literal["user"]


class Assistant(_Spoken):
    role: Literal["assistant"]


class Result(_Spoken):
    role: Literal["tool"]
    tool_call_id: Name


class Permission(Wire):
    role: Literal["tool_permission"]
    tool_call_id: Name
    granted: StrictBool
    reason: str | None = None


Message = Annotated[System | User | Assistant | Result, Discriminator("role")]
TurnMessage = Annotated[User | Result | Permission, Discriminator("role")]


class ToolSpec(Wire):
    name: Name
    description: str
    parameters: dict[str, Any]
    title: str | None = None


ToolSpecs = Annotated[list[ToolSpec], Field(max_length=MAX_TOOLS)]


class ServerTool(Wire):
    name: Name
    trust: StrictBool = False


class AgentChange(Wire):
    name: Name | None = None
    tools: list[ServerTool] | None = None
    options: dict[str, str] | None = None


class AgentConfig(AgentChange):
    name: Name


class Setup(Wire):
    """All that a client chooses about a session."""

    agent: AgentConfig
    tools: list[ToolSpec] | None = None

    @property
    def trust(self) -> Mapping[str, bool]:
        """For each of the node's tools that is on."""
        return {tool.name: tool.trust for tool in self.agent.tools or ()}

    def is_own(self, tool: str) -> bool:
        return any(spec.name == tool for spec in self.tools or ())

    def changed(self, agent: AgentChange | None, tools: list[ToolSpec] | None) -> "Setup":
        """A list is replaced whole, and options one by one."""
        config = self.agent.to_json() | (agent.to_json() if agent else {})
        if "options" in config:
            config["options"] = (self.agent.options or {}) | config["options"]
        own = self.tools if tools is None else tools
        return Setup(agent=AgentConfig.model_validate(config), tools=own)


def saying(text: str) -> Assistant:
    return Assistant(role="assistant", content=text)


def calling(call_id: str, name: str, args: Mapping[str, Any]) -> Assistant:
    use = {"type": "tool_use", "toolCallId": call_id, "name": name, "input": args}
    return Assistant.model_validate({"role": "assistant", "content": [use]})


def answering(call: ToolUse, text: str) -> Result:
    return Result.model_validate({"role": "tool", "toolCallId": call.tool_call_id, "content": text})


def invalid(fault: str) -> Refusal:
    return Refusal("invalid_params", fault)
