"""The library's apps as building blocks. The model is shown two examples of each."""

import re
from typing import NamedTuple

from .request import Request, question
from .tools import Block, block


class Bundled(NamedTuple):
    name: str
    inputs: dict[str, str]


class _App(NamedTuple):
    name: str
    description: str
    shared_with: str
    """Its input for the contact or group."""


def _block(app: _App, requests: list[str]) -> Block:
    def build(request: Request) -> Bundled:
        names = request.named
        if len(names) > 1 or (not names and re.search(r"\bwith [A-Z]", request.text)):
            raise question("one contact or group to share it with")
        return Bundled(app.name, {app.shared_with: names[0]} if names else {})

    return block(app.name, app.description, {}, *([each] for each in requests))(build)


_REQUESTS = {
    _App("checklist", "A shared list", shared_with="team"): [
        "A list of chores to tick off",
        "make a packing list",
        "create a checklist of tasks and jobs for the team",
        "I want a shared grocery list",
        "set up a to-do list to share",
    ],
    _App("inventory", "Supplies in store", shared_with="team"): [
        "I want to track our supplies",
        "an app for how much stock is left",
        "make an inventory of the equipment in the store",
        "keep track of what is in the pantry",
    ],
    _App("poll", "A vote", shared_with="group"): [
        "let everyone choose a date",
        "make a survey",
        "create a poll for the group",
        "an app for voting, with a ballot and one vote each",
    ],
    _App("bulletin-board", "Public notices", shared_with="neighbours"): [
        "a place for village news",
        "set up a message board",
        "I want a bulletin board where neighbours post notices and announcements",
    ],
    _App("check-in", "Who is OK or overdue", shared_with="team"): [
        "hikers should say that they are OK",
        "an app to spot who is overdue",
        "create a safety check-in for the team",
    ],
    _App("roll-call", "Who is present", shared_with="team"): [
        "take attendance",
        "an app to see who is here",
        "make a roll call or headcount for the team",
    ],
    _App("positions", "Where people are", shared_with="team"): [
        "a map of where we all are",
        "track the team's locations",
        "an app that shows everyone's position",
    ],
    _App("help-request", "Asking for help", shared_with="team"): [
        "a way to ask neighbours for a hand",
        "an app for help requests",
    ],
    _App("ics-213", "Incident messages", shared_with="net"): [
        "an ICS-213 form",
        "formal traffic for the net",
    ],
}
BUNDLED = tuple(_block(app, requests) for app, requests in _REQUESTS.items())
