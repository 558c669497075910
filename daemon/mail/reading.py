"""Reading and searching the inbox, as actions. What they find is labelled with who wrote it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from ...providers.contract.actions import UNLABELLED, Arguments, Outcome, Permit
from ...providers.contract.models import Example
from ..kernel.executor.reading import MAX_LINES, Line, PrivateRead, Words
from .inbox import Inbox

MAX_OF_A_PERIOD = 40
_SEARCHED = 1000


class Period(Arguments):
    hours: SkipJsonSchema[float | None] = Field(default=None, gt=0)


class ReadMail(PrivateRead[Period]):
    name = "mail.read"
    summary = "Read the latest mail"
    provider = "inbox"
    arguments = Period
    if_none = "There is no mail."
    examples = (
        Example("Read my messages", {}),
        Example("any new mail?", {}),
        Example("Has anyone written to me?", {}),
        Example("check the inbox", {}),
        Example("What was the last message I got?", {}),
        Example("Did I get any messages overnight?", {}),
        Example("Check for mail", {}),
        Example("what has come in today?", {}),
    )

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox

    def most(self, args: Period) -> int:
        return MAX_OF_A_PERIOD + 1 if args.hours else MAX_LINES

    def lines(self, args: Period) -> Iterator[Line]:
        lines = self._inbox.labelled_lines(self.most(args), args.hours and args.hours * 3600)
        yield from islice(lines, MAX_OF_A_PERIOD)
        if next(lines, None):
            yield "More came before these; see `waypost inbox`.", UNLABELLED


class SearchMail(PrivateRead[Words]):
    name = "mail.search"
    summary = "Search the mail for some words"
    provider = "inbox"
    arguments = Words
    if_none = "No mail has those words."
    examples = (
        Example("Search my mail for diesel", {"words": "diesel"}),
        Example("find the message about the school roof", {"words": "school roof"}),
        Example("Did anyone mention the ferry?", {"words": "ferry"}),
        Example("Is there any message about the storm?", {"words": "storm"}),
        Example("look for messages with gate code in them", {"words": "gate code"}),
    )

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox

    def lines(self, args: Words) -> Iterator[Line]:
        return (line for line in self._inbox.labelled_lines(_SEARCHED) if args.are_in(line[0]))

    def perform(self, permit: Permit, args: Words) -> Outcome:
        found = super().perform(permit, args)
        if not self._inbox.holds_more_than(_SEARCHED):
            return found
        note = f"Only the latest {_SEARCHED} were searched; `waypost record search` reads them all."
        return replace(found, result=f"{found.result}\n{note}")
