"""Reads a drill's contact trace and its messages, as editors and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from math import isfinite
from pathlib import Path

from ...mesh import MAX_BODY_BYTES, MAX_TTL_S
from ...providers import files
from ...providers.contract.errors import Refusal
from .plan import Contact, Message

_MAX_FILE_BYTES = 32 << 20
"""Over a million contacts."""
_COLUMNS = ("at_s", "from", "to", "ttl_s", "text")
_SEPARATORS = ",;\t|"
# A spreadsheet's errors, such as #N/A and #DIV/0!, are damaged data and no comments.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
_LIKE_A_CONTACT = re.compile(r"^\d+\W|\d\W+conn\b|\bconn\b.*\b(up|down)$", re.IGNORECASE)
_TRACE_LINE = re.compile(
    r"""[\s"',;|]* (?P<time>[^\s"';|]+?) [\s"',;|]+ CONN
        [\s"',;|]+ (?P<first>[^\s"',;|]+) [\s"',;|]+ (?P<second>[^\s"',;|]+)
        [\s"',;|]+ (?P<state>up|down) ([\s"',;|].*)?""",
    re.IGNORECASE | re.VERBOSE,
)


@contextmanager
def blaming(path: Path, line: int | None) -> Iterator[None]:
    """Turn a `ValueError`, which names the cause and the mend, into a refusal with its place."""
    try:
        yield
    except (ValueError, Refusal) as error:
        place = f"{path}, line {line}" if line else str(path)
        raise Refusal("invalid_drill", f"{place}: {str(error).rstrip('.')}.") from None


def read_text(path: Path) -> str:
    return files.read_text(path, _MAX_FILE_BYTES, "invalid_drill")


def _lines(path: Path) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", read_text(path)))


@lru_cache(4096)  # A trace repeats a few names a million times.
def node_name(text: str) -> str:
    """Letter case does not matter, nor how a spreadsheet writes a whole number."""
    name = text.strip().casefold()
    if not name or not name.isprintable():
        raise ValueError(f"{text!r} cannot name a node; use letters or digits")
    number = re.fullmatch(r"0*(\d+)([.,]0+)?", name)
    return number[1] if number else name


def read_contacts(path: Path) -> tuple[Contact, ...]:
    contacts: list[Contact] = []
    for line, text in enumerate(_lines(path), start=1):
        bare = text.strip().strip(f"\"' {_SEPARATORS}")
        is_title = not contacts and not _LIKE_A_CONTACT.search(bare[:200])
        if bare and not _COMMENT.match(bare) and not is_title:
            with blaming(path, line):
                contacts.append(_contact(bare))
    with blaming(path, None):
        if not contacts:
            raise ValueError("it has no contacts; write lines such as `120 CONN 3 7 up`")
    return tuple(sorted(contacts, key=lambda contact: contact.at_s))


def _contact(text: str) -> Contact:
    if not (found := _TRACE_LINE.fullmatch(text[:200])):
        raise ValueError(f"{text[:60]!r} is no contact; write it like `120 CONN 3 7 up` or `down`")
    first, second = node_name(found["first"]), node_name(found["second"])
    if first == second:
        raise ValueError(f"node {first} meets itself; name two different nodes")
    return Contact(_seconds("time", found["time"]), first, second, found["state"].lower() == "up")


def read_messages(path: Path, stock_radios: frozenset[str] = frozenset()) -> tuple[Message, ...]:
    lines = list(_lines(path))
    with blaming(path, 1):
        header_line, separator, header = _find_header(lines)
    rows = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True, strict=True)
    messages: list[Message] = []
    while True:
        with blaming(path, header_line + rows.line_num + 1):
            try:
                row = next(rows, None)
            except csv.Error as error:
                raise ValueError(f"{error}; check the quotation marks") from None
            if row is None:
                return tuple(messages)
            if "".join(row).strip() and not _COMMENT.match(row[0]) and _titles(row) != header:
                messages.append(_message(header, row, separator, stock_radios))


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    for line, text in enumerate(lines[:50], start=1):
        for separator in _SEPARATORS:
            header = _titles(text.split(separator))
            if all(header.count(column) == 1 for column in _COLUMNS):
                return line, separator, header
    raise ValueError(f"no row names each column once; start with {','.join(_COLUMNS)}")


def _titles(row: list[str]) -> list[str]:
    return [re.sub(r"\W+", "_", title.casefold()).strip("_") for title in row]


def _message(
    header: list[str], row: list[str], separator: str, stock_radios: frozenset[str]
) -> Message:
    cells = dict(zip(header, row, strict=False))
    if "".join(row[len(header) :]).strip() or (cells.get("", "").strip() and header[0]):
        raise ValueError("it has more cells than the header; quote text that holds the separator")
    for column in _COLUMNS:
        if not cells.get(column, "").strip():
            raise ValueError(f"`{column}` is empty; fill it in")
    # Spreadsheets that part cells with semicolons group thousands with points.
    grouping = ",." if separator == ";" else ","
    at_s, ttl_s = (_seconds(column, cells[column], grouping) for column in ("at_s", "ttl_s"))
    sender, recipient, text = node_name(cells["from"]), node_name(cells["to"]), cells["text"]
    if sender == recipient:
        raise ValueError(f"node {sender} writes to itself; name two different nodes")
    if stock := stock_radios & {sender, recipient}:
        mend = "name a node, or take it out of `stock_radios`"
        raise ValueError(f"{min(stock)} is a stock radio, which has no mail; {mend}")
    if not 0 < ttl_s <= MAX_TTL_S:
        raise ValueError(f"`ttl_s` is {ttl_s:.0f}; give more than 0 and at most {MAX_TTL_S:.0f}")
    if len(text.encode()) > MAX_BODY_BYTES:
        raise ValueError(f"the text is over {MAX_BODY_BYTES} bytes; shorten it")
    return Message(at_s, sender, recipient, ttl_s, text.strip())


def _seconds(what: str, text: str, grouping: str = ",") -> float:
    digits = re.sub(r"\s", "", text)
    if re.fullmatch(rf"[1-9]\d{{0,2}}[{grouping}]\d{{3}}", digits):
        raise ValueError(f"`{what}` {text!r} could be thousands or decimals; write whole seconds")
    if "," in digits and "." in digits:  # The first groups thousands, and the last is the point.
        digits = digits.replace(min(",.", key=digits.index), "")
    try:
        seconds = float(digits.replace(",", "."))
    except ValueError:
        seconds = -1
    if not (isfinite(seconds) and seconds >= 0):
        raise ValueError(f"`{what}` is {text[:40]!r}; give seconds as a plain number, such as 90")
    return seconds
