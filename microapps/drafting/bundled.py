"""The library's apps as building blocks. The model is shown two examples of each."""

import re
from typing import NamedTuple

from .request import Request, question
from .tools import Block, block


class Bundled(NamedTuple):
    name: str
    inputs: dict[str, str]


def _bundled(name: str, shared_with: str, description: str, *requests: str) -> Block:
    def build(request: Request) -> Bundled:
        names = request.named
        if len(names) > 1 or (not names and re.search(r"\bwith [A-Z]", request.text)):
            raise question("one contact or group to share it with")
        return Bundled(name, {shared_with: names[0]} if names else {})

    return block(name, description, {}, *([each] for each in requests))(build)


BUNDLED = (
    _bundled(
        *("checklist", "team", "A shared list"),
        "A list of chores to tick off",
        "make a packing list",
        "create a checklist of tasks and jobs for the team",
        "I want a shared grocery list",
        "set up a to-do list to share",
    ),
    _bundled(
        *("inventory", "team", "Supplies in store"),
        "I want to track our supplies",
        "an app for how much stock is left",
        "make an inventory of the equipment in the store",
        "keep track of what is in the pantry",
    ),
    _bundled(
        *("poll", "group", "A vote"),
        "let everyone choose a date",
        "make a survey",
        "create a poll for the group",
        "an app for voting, with a ballot and one vote each",
    ),
    _bundled(
        *("bulletin-board", "neighbours", "Public notices"),
        "a place for village news",
        "set up a message board",
        "I want a bulletin board where neighbours post notices and announcements",
    ),
    _bundled(
        *("check-in", "team", "Who is OK or overdue"),
        "hikers should say that they are OK",
        "an app to spot who is overdue",
        "create a safety check-in for the team",
    ),
    _bundled(
        *("roll-call", "team", "Who is present"),
        "take attendance",
        "an app to see who is here",
        "make a roll call or headcount for the team",
    ),
    _bundled(
        *("positions", "team", "Where people are"),
        "a map of where we all are",
        "track the team's locations",
        "an app that shows everyone's position",
    ),
    _bundled(
        *("help-request", "team", "Asking for help"),
        "a way to ask neighbours for a hand",
        "an app for help requests",
    ),
    _bundled(
        *("ics-213", "net", "Incident messages"),
        "an ICS-213 form",
        "formal traffic for the net",
    ),
)
