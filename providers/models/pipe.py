"""What a model's process and its parent say to each other: one JSON object a line.

The child speaks first, with `{}` once the model is loaded, then gives an answer for each prompt.
A refusal may stand in place of either. While it reads tools that are new to it, it tells of its
progress before it answers. A prompt with a dialogue is answered in words, which it first gives
piece by piece. It exits when its input closes.
"""

import json
import sys
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from ..contract.errors import Refusal
from ..contract.models import Answer, Call, Example, Prompt, Remark, Tool
from ..extras import require_extra

READY: Mapping[str, Any] = {}
PROGRESS = "progress"
"""The key of a line that comes before the answer. Its value is any text that was just written."""


def command(model: Path) -> list[str]:
    require_extra("llm", "llama_cpp")
    return [sys.executable, "-P", "-m", f"{__package__}.child", str(model)]


def encode(message: Prompt | Answer | Refusal | Mapping[str, Any]) -> bytes:
    return json.dumps(message, default=_as_dict).encode() + b"\n"


def _as_dict(value: Any) -> dict[str, Any]:
    if isinstance(value, Refusal):
        return {"refusal": [value.code, str(value)]}
    if is_dataclass(value):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    return dict(value)


def decode(line: bytes) -> dict[str, Any]:
    """Raises the line's refusal, if it is one."""
    message: dict[str, Any] = json.loads(line)
    if "refusal" in message:
        raise Refusal(*message["refusal"])
    return message


def decode_prompt(line: bytes) -> Prompt:
    prompt = decode(line)
    prompt["tools"] = [
        Tool(**tool | {"examples": [Example(**example) for example in tool["examples"]]})
        for tool in prompt["tools"]
    ]
    prompt["dialogue"] = [Remark(**remark) for remark in prompt["dialogue"]]
    return Prompt(**prompt)


def decode_answer(line: bytes) -> Answer:
    answer = decode(line)
    call = answer.pop("call")
    return Answer(call and Call(**call), **answer)
