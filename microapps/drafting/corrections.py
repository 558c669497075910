"""A small model confuses blocks that look alike, so between those the request's words decide."""

import re

from ...providers.contract.models import Call
from .request import Request, numbers_in

_TIME = re.compile(r"\d:|\d ?([ap]m\b|hour|min)|\bat \d")
_REWORDING = re.compile(r"say|read|word|text|message")
_SETTING = re.compile(r"(set|change|raise|lower) the\b")
_KEYWORD = re.compile(r"\b(?:key)?word \W?(\w+)")


def corrected(call: Call, request: Request) -> Call:
    said = request.besides(*request.named_sensors, *request.named)
    match call.tool:
        case "edit.person" if re.search(r"\b(too|also)\b", said) and not call.missing:
            return Call("edit.add", {"to": call.args["to"]})
        case "edit.add" if re.search(r"\b(instead|rather)\b", said):
            return Call("edit.person", call.args, call.missing)
        case "edit.limit" | "edit.time":
            return _setting(said) or call
        case "edit.words" if not (_REWORDING.search(said) or request.quotation):
            return _setting(said) or call
        case "watch" if not request.people and _SETTING.match(said):
            return _setting(said) or call
        case "watch" if "to" in call.missing and (word := _KEYWORD.search(said)):
            return Call("lookup", {"sensor": request.named_sensors[0], "keyword": word[1]})
        case "button" if request.is_repeated and "button" not in said:
            return Call("repeat", call.args, call.missing)
        case "forward" if not re.search("begin|start", said):
            return Call("forward", {k: v for k, v in call.args.items() if k == "to"}, call.missing)
    return call


def _setting(said: str) -> Call | None:
    if _TIME.search(said):
        return Call("edit.time", {})
    if len(numbers := numbers_in(said)) != 1:
        return None
    sign = -1 if re.search(r"(-|\u2212|minus )\d", said) else 1
    return Call("edit.limit", {"limit": sign * numbers[0]})
