"""In docs/limits.md each figure is followed by its constant, in a comment: `<!--file.NAME-->`."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[2]
MARKED = re.findall(
    r"(\d[\d,.]*) ?([A-Za-z]*)<!--(\w+\.\w+)-->", (ROOT / "docs/limits.md").read_text()
)
UNITS = {"": 1, "bytes": 1, "KiB": 1 << 10, "MiB": 1 << 20, "MB": 10**6}
UNITS |= {"second": 1, "seconds": 1, "minutes": 60, "hour": 3600, "days": 86400}

# These refuse nothing: they shorten what is shown, size a batch or a field, or tune a search.
NOT_LIMITS = """
    actions._MAX_SEARCHED archive._MAX_BYTES archive._MAX_EVENTS bridge._MAX_GROWTH_KIB
    bridge._MAX_RESULT_CHARS calls.MAX_SOURCE_CHARS chat._MAX_RESULT_CHARS code._MAX_CARDS
    courier._MAX_BYTES_A_CALL courier._MAX_GAPS_SHOWN drawing._MAX_LINE_POINTS eink._MAX_LINES
    errands._MAX_REASON_CHARS transfers._MAX_STALLS examples.MAX_ODDS handover._MAX_BIDS
    letter.MAX_CONTENT letter._MAX_VARINT_BYTES link._MAX_RIDERS mcp_server._MAX_NAME_CHARS
    memory._MAX_WORDS numerals.MAX_WORDS offers.MAX_UNTAUGHT package._MAX_IGNORED
    passages.MAX_PASSAGES passages._MAX_BYTES phrasing._MAX_NAME_WORDS reading.MAX_LINES
    reading.MAX_OF_A_PERIOD record._MAX_TEXT_BYTES replies.MAX_SORTED resume._MAX_LISTED
    roster._MAX_VERSION schemas._MAX_FAULT_CHARS scout._MAX_OWED_PER_PROBE search.MAX_SLOTS
    search._MAX_ANCESTORS store._MAX_CACHED_BYTES stock.MAX_ANSWER_TOKENS tables.MAX_SHIFTS
    terminal._MAX_PADDED_CELLS texts._MAX_REFUSALS tool_calls._MAX_SUMMARY_CHARS trace.MAX_HISTORY
    traffic._MAX_ROWS transcript.MAX_ABOUT_CHARS transcript.MAX_SHOTS transcript.MAX_TASK_CHARS
    surroundings._MAX_RADIOS turns._MAX_JOBS_A_TURN wire._MAX_STAMP
"""


@cache
def constants():
    """By `file.NAME`, with their modules and expressions."""
    found = {}
    for folder in "daemon", "mesh", "microapps", "providers", "tools":
        for path in (ROOT / folder).rglob("*.py"):
            module = ".".join(["waypost", *path.relative_to(ROOT).with_suffix("").parts])
            for names, value in re.findall(r"^(_?[A-Z][A-Z_, ]*) = (.*)", path.read_text(), re.M):
                for name in names.split(", "):
                    found.setdefault(f"{path.stem}.{name}", []).append((module, value))
    return found


def values_of(constant):
    """Plain numbers are read from the source, since some modules need an extra to be imported."""
    for module, source in constants()[constant]:
        if re.fullmatch(r"[\d_.*< ]+", source := source.partition("#")[0]):
            yield eval(source)
        else:
            yield getattr(import_module(module), constant.partition(".")[2])


def test_each_figure_is_its_constant():
    assert len(MARKED) == (ROOT / "docs/limits.md").read_text().count("<!--")
    for figure, unit, constant in MARKED:
        assert {*values_of(constant)} == {float(figure.replace(",", "")) * UNITS[unit]}, constant


def test_every_maximum_in_the_code_is_on_the_page():
    maxima = {name for name in constants() if re.search(r"\._?MAX_", name)}
    missing = maxima - {constant for *_, constant in MARKED} - {*NOT_LIMITS.split()}
    assert not missing, "add each to docs/limits.md, or to NOT_LIMITS"
