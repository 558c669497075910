"""How a run with no output schema gets its reply: written, quoted, or laid out as a digest.

In the last two the model only chooses, and code copies, so no word of the reply is made up.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, zip_longest

from ....providers.contract.models import PASSAGES, Answer, Call, Example, Prompt, Remark, Tool
from ..instances import Brief
from ..instances.attachments import MAX_SHOWN_BYTES
from ..instances.reads import Finding
from ..instances.runs import REPLY
from ..packages.manifest import Heading
from .live_text import LiveText

NOT_FOUND = "I found nothing that answers that."
MAX_SORTED = 50
"""Any further lines go under the first heading."""

_SORTED_CHARS = 300


@dataclass(frozen=True, slots=True)
class Voice:
    """One model, here or on a server."""

    propose: Callable[[Prompt], Awaitable[Answer]]
    write: Callable[[Prompt, Callable[[str], None]], Awaitable[Answer]]


async def answer_to(
    prompt: Prompt, voice: Voice, brief: Brief | None, live_text: LiveText, job_id: str
) -> Answer:
    """The model's next call or, when it has none and some are wanted, words."""
    if brief and brief.replies and not (prompt.dialogue and brief.extension.answer == "words"):
        return await _Replier(voice, prompt).answer(brief)
    if prompt.dialogue:
        propose, write = partial(voice.propose, prompt), partial(voice.write, prompt)
        return await live_text.reply(job_id, prompt, propose, write)
    return await voice.propose(prompt)


@dataclass
class _Replier:
    voice: Voice
    prompt: Prompt
    tokens: int = 0

    async def answer(self, brief: Brief) -> Answer:
        manner, prompt = brief.extension.answer, self.prompt
        is_for_code = manner == "digest" or (manner == "quote" and prompt.request.endswith("?"))
        if prompt.tools and not is_for_code:
            answer = await self.propose(prompt)
            read = [finding.read.action for finding in brief.findings]
            if answer.call and (answer.wants_results or answer.call.tool not in read):
                return answer
        match manner:
            case "quote":
                text = await self.quote(brief.findings)
            case "digest":
                text = await self.digest(brief.findings)
            case _:
                text = await self.words()
        if prompt.dialogue or not text:
            return Answer(None, self.tokens, text=text)
        return Answer(Call(REPLY, {"text": _fitted(text)}), self.tokens)

    async def propose(self, prompt: Prompt) -> Answer:
        answer = await self.voice.propose(prompt)
        self.tokens += answer.tokens
        return answer

    async def words(self) -> str:
        results = (Remark("tool", result) for result in self.prompt.results)
        prompt = replace(self.prompt, dialogue=[Remark("user", self.prompt.request), *results])
        answer = await self.voice.write(prompt, lambda _piece: None)
        self.tokens += answer.tokens
        return answer.text.strip() + " […]" * answer.is_cut

    async def quote(self, findings: Sequence[Finding]) -> str:
        if not (lines := [line for finding in findings for line in finding.lines]):
            return NOT_FOUND
        about = "Choose the passage that answers the request, if any does"
        schema = {"properties": {"passage": {"enum": lines, PASSAGES: True}}}
        chosen = await self._choose(self.prompt.request, Tool("quote", about, schema), "passage")
        if chosen in lines:
            return str(chosen)
        return f"{NOT_FOUND} The nearest is:\n{lines[0]}"

    async def digest(self, findings: Sequence[Finding]) -> str:
        sections: dict[str, list[str]] = {}
        for finding in findings:
            if finding.read.sort and finding.lines:
                parts = await self._sorted(finding.lines, finding.read.sort)
            else:
                lines = finding.lines or [finding.remark]
                parts = {finding.read.title or finding.read.action: list(lines)}
            for title, lines in parts.items():
                sections.setdefault(title, []).extend(lines)
        return "\n\n".join(
            "\n".join([f"## {title}", *(f"- {line}" for line in lines)])
            for title, lines in sections.items()
            if lines
        )

    async def _sorted(
        self, lines: Sequence[str], headings: Sequence[Heading]
    ) -> dict[str, list[str]]:
        """A line that the model gives no place goes under the first heading, so none is lost."""
        form = _sorter(headings)
        parts: dict[str, list[str]] = {heading.title: [] for heading in headings}
        for number, line in enumerate(lines):
            is_asked = number < MAX_SORTED
            title = is_asked and await self._choose(line[:_SORTED_CHARS], form, "heading")
            parts.get(str(title), parts[headings[0].title]).append(line)
        return parts

    async def _choose(self, request: str, form: Tool, field: str) -> object:
        form = replace(form, parameters={"type": "object", **form.parameters})
        prompt = replace(
            self.prompt, request=request, tools=[form], must_call=True, results=(), dialogue=()
        )
        call = (await self.propose(prompt)).call
        return call and call.args.get(field)


def _sorter(headings: Sequence[Heading]) -> Tool:
    choices = [{"const": each.title, "description": each.description} for each in headings]
    taught = [[Example(line, {"heading": h.title}) for line in h.examples] for h in headings]
    return Tool(
        "sort",
        "Each line is sorted under one heading: " + ", or ".join(h.title for h in headings),
        {"properties": {"heading": {"oneOf": choices}}, "required": ["heading"]},
        [*filter(None, chain.from_iterable(zip_longest(*taught)))],
    )


def _fitted(text: str) -> str:
    return text if len(text) <= MAX_SHOWN_BYTES else text[: MAX_SHOWN_BYTES - 4] + " […]"
