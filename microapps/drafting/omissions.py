"""What a request asks for beyond its one block, so that a draft can say what it left out."""

import re

from .request import Data, Request

_PART_OF_DAY = r"(?:at|in the|by) (?:night|day|morning|afternoon|evening)|overnight|after dark"
_CALENDAR = (
    r"(?:on|at|in) (?:the )?(?:week(?:day|end)|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|winter|summer|spring|autumn)|tonight|today|tomorrow|(?:this|next) (?:week|month)"
)
_PROVISO = (
    r"unless|except|only|but|until|between|during|while|provided|as long as|without"
    r"|urgently|twice|repeatedly|(?:and|or) (?:if|when|I|we|it|nobody)"
)
_SECOND_TASK = (
    r"(?:and|then) (?:then |also )?"
    r"(?:again|repeat|keep|turn|switch|shut|start|stop|call|ring|sound|log|record|email)"
)
_CONDITION = r"if|when|whenever"
_CLAUSE_END = rf"[,;]|[.!?](?!\d)|$| (?:{_CONDITION}|tell|warn|alert|notify|send|text|let|every)\b"


def left_out(request: Request, args: Data) -> list[str]:
    """Phrases and names that the block's `args` do not carry. It knows only common wordings."""
    text = " ".join(request.text.split())
    for said in filter(None, [request.quotation, args.get("text"), args.get("fields")]):
        text = re.sub(re.escape(said), ",", text, count=1, flags=re.I)
    # A schedule reads "in the evening" itself, and has no place for a condition.
    more = _CONDITION if request.is_repeated else _PART_OF_DAY
    openings = "|".join([_PROVISO, _CALENDAR, _SECOND_TASK, more])
    phrases = re.findall(rf"(?i)\b(?:{openings})(?:s?\b).*?(?={_CLAUSE_END})", text)
    rest = Request(text, request.sensors, request.contacts)
    names = [*rest.named_sensors * ("sensor" in args), *rest.people * ("to" in args)]
    unused = [name for name in names if name not in args.values()]
    return [*map(str.strip, phrases), *(n for n in unused if n not in " ".join(phrases))]
