"""The stock way: llama-cpp-python's chat completion, held to a JSON schema.

It is shown the tools and examples that our decoder shows the model, and the names as well.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import llama_cpp

from ...providers.contract.errors import Refusal
from ...providers.contract.models import Call, Entities, Prompt, Tool
from ...providers.models.decoder import transcript
from ...providers.models.decoder.lessons import NO_TOOL
from ...providers.models.decoder.llama import threads
from ...providers.models.decoder.schemas import inlined

CONTEXT_TOKENS = 8192
MAX_ANSWER_TOKENS = 200

# The library makes a broken grammar of the first, which kills the process. The others only slow it.
_LEFT_OUT = {"additionalProperties": bool, "maxLength": int, "title": str}

_TASK = (
    'Answer each request with JSON: {"action": its name, "args": its arguments}. '
    'If no action fits, the action is "none".'
)


class Stock:
    def __init__(self, path: Path) -> None:
        self._llama = llama_cpp.Llama(
            str(path),
            n_ctx=CONTEXT_TOKENS,
            n_threads=threads(),
            n_threads_batch=threads(),
            verbose=False,
        )

    def propose(self, prompt: Prompt) -> Call | None:
        try:
            answer = self._answer(prompt)
        except (ValueError, LookupError, AssertionError) as error:
            # A schema that its grammar cannot express, too long a prompt, or a cut-off answer.
            raise Refusal("no_answer", f"The stock way gave no answer: {error}") from None
        return None if answer["action"] == NO_TOOL.name else Call(answer["action"], answer["args"])

    def _answer(self, prompt: Prompt) -> Any:
        schema = {"anyOf": [_call_schema(tool) for tool in [*prompt.tools, NO_TOOL]]}
        reply: Any = self._llama.create_chat_completion(
            list(_messages(prompt)),
            response_format={"type": "json_object", "schema": schema},
            temperature=0,
            max_tokens=MAX_ANSWER_TOKENS,
        )
        return json.loads(reply["choices"][0]["message"]["content"], strict=False)


def _call_schema(tool: Tool) -> dict[str, Any]:
    args = {"type": "object", "properties": {}, **_parameters(tool)}
    properties = {"action": {"const": tool.name}, "args": args}
    return {"type": "object", "properties": properties, "required": list(properties)}


def _parameters(tool: Tool) -> dict[str, Any]:
    def pared(part: dict[str, Any]) -> dict[str, Any]:
        return {key: each for key, each in part.items() if type(each) is not _LEFT_OUT.get(key)}

    return inlined(json.loads(json.dumps(tool.parameters), object_hook=pared))


def _messages(prompt: Prompt) -> Iterator[Any]:
    yield {"role": "system", "content": _TASK}
    for lesson in transcript.lessons_for(prompt.tools):
        yield {"role": "user", "content": _offer(lesson.tools, {}) + lesson.request}
        yield _reply(lesson.call or Call(NO_TOOL.name, {}))
    offer = _offer(prompt.tools, prompt.entities)
    for tool, example in transcript.shots(prompt.tools):
        yield {"role": "user", "content": offer + example.request}
        yield _reply(Call(tool.name, example.args))
        offer = ""
    yield {"role": "user", "content": offer + prompt.request}


def _offer(tools: Sequence[Tool], entities: Entities) -> str:
    lines = [
        json.dumps({"name": t.name, "description": t.description, "parameters": _parameters(t)})
        for t in tools
    ]
    lines += [f"Each {kind}: {', '.join(names)}" for kind, names in entities.items() if names]
    return "\n".join(["Actions:", *lines, "Request: "])


def _reply(call: Call) -> dict[str, str]:
    content = json.dumps({"action": call.tool, "args": call.args}, ensure_ascii=False)
    return {"role": "assistant", "content": content}
