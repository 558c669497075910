"""Reading and searching the inbox, as actions. What they find is labelled with who wrote it."""

from collections.abc import Iterator

from ...providers.contract.models import Example
from ..reading import Line, Nothing, PrivateRead, Words
from .inbox import Inbox


class ReadMail(PrivateRead[Nothing]):
    name = "mail.read"
    summary = "Read the latest mail"
    provider = "inbox"
    arguments = Nothing
    if_none = "The inbox is empty."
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

    def lines(self, args: Nothing) -> Iterator[Line]:
        return self._inbox.labelled_lines()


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
        return (line for line in self._inbox.labelled_lines() if args.are_in(line[0]))
