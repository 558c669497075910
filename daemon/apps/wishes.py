"""Which requests to `ask` may be for an app. Only for those is the model asked for a draft."""

import re
from collections.abc import Sequence

_POLITE = r"\W*(?:(?:please|can you|could you|now|ok|actually|no)\W+)*"
_NEW_APP = (
    r"(?:make|create|build|draft|write|set up|give me|i need|i want|i.d like)(?: me)? an? "
    r"(?:[\w-]+ ){0,3}(?:app|button|form|log|poll|checklist|chart|graph|dashboard)\b"
)
_SCHEDULE = r"(?:every|each|daily|hourly)\b(?!.*\bremind)"
_EDIT = (
    r"(?:make|change|set|move|raise|lower|have) (?:it|that)\b"
    r"|(?:change|raise|lower|set|move) the (?:\S+ ){0,3}(?:app|limit|threshold|alert|warning)\b"
    r"|(?:send it to|tell|warn|alert) \S+(?: \S+)? (?:instead|too|as well)\W*$"
    r"|also (?:tell|warn|alert) \S+\W*$"
)
_CONDITION = r"(?<!that )(?<!: )\b(?:when|whenever|if|once|as soon as)"
_INDIRECT_QUESTION = r"\b((?:ask|check|see|wonder|find out)(?:ing)?(?: \w+){0,2}) if\b"
_REPEATED = r"\b(?:every|each) (?:\d|day|morning|evening|night|hour)|\b(?:daily|hourly)\b"


def may_want_an_app(text: str, sensors: Sequence[str], has_apps: bool) -> bool:
    text = " ".join(text.lower().split())
    if re.match(f"{_POLITE}(?:{_NEW_APP}|{_SCHEDULE})", text):
        return True
    if has_apps and re.match(f"{_POLITE}(?:{_EDIT})", text):
        return True
    text = re.sub(_INDIRECT_QUESTION, r"\1 whether", text)
    for sensor in (re.escape(name.lower()) for name in sensors):
        is_watched = re.search(rf"{_CONDITION} (?:\S+ ){{0,3}}{sensor}\b", text)
        if is_watched or (re.search(rf"\b{sensor}\b", text) and re.search(_REPEATED, text)):
            return "remind" not in text or bool(is_watched)
    return False
