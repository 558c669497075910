"""A drill's outcomes as a table of figures, and as one HTML page with plots and no scripts."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import accumulate
from math import floor, log10
from typing import NamedTuple

from .observer import Score
from .plan import Plan
from .reach import earliest_arrivals_s
from .runner import Outcome

# Okabe and Ito's colours, which stay apart for colour-blind readers. Routers often tie, so
# those drawn later are dashed, and the yardstick is a wide band behind them all.
_STROKES = {
    "could arrive": 'stroke="#8885" stroke-width="7"',
    "waypost": 'stroke="#0072b2" stroke-width="2"',
    "stock": 'stroke="#d55e00" stroke-width="2"',
    "direct": 'stroke="#009e73" stroke-width="2" stroke-dasharray="6 6"',
    "epidemic": 'stroke="#cc79a7" stroke-width="2" stroke-dasharray="3 6"',
}
_LEFT, _TOP, _WIDTH, _HEIGHT = 52, 10, 400, 200
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.45 system-ui, sans-serif }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: 1.5rem 0 }
th, td { padding: .25rem .9rem; text-align: right; border-bottom: 1px solid #8884 }
th:first-child { text-align: left; font-weight: normal; padding-left: 0 }
figure { display: inline-block; width: 29rem; max-width: 100%; margin: 0 1rem 1.5rem 0 }
figcaption { font-weight: 600 }
.key { margin-right: .9rem; font-size: .85rem; white-space: nowrap }
svg text { fill: currentColor; font-size: 12px }
svg line { stroke: #8883 }
svg path { fill: none }
"""


class _Series(NamedTuple):
    name: str
    points: list[tuple[float, float]]
    """Hours and a running total, drawn as steps."""


def figures(score: Score) -> dict[str, str]:
    """The score in words that a person can read."""
    share = f" ({score.delivered / score.possible:.0%})" if score.possible else ""
    each = f"{score.airtime_s / score.delivered:.1f} s" if score.delivered else "-"
    return {
        "Sent": str(score.sent),
        "Could arrive": str(score.possible),
        "Delivered": f"{score.delivered}{share}",
        "Receipted": str(score.receipted),
        "Median latency": span(score.latency_p50_s),
        "95% within": span(score.latency_p95_s),
        "Airtime": f"{score.airtime_s:,.0f} s",
        "Airtime per delivery": each,
        "Busiest radio's worst hour": f"{score.max_duty:.2%}",
        "Duplicates": str(score.duplicates),
        "False receipts": str(score.false_receipts),
        "Garbled": str(score.garbled),
    }


def span(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for unit, size_s in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * size_s:
            return f"{seconds / size_s:.1f} {unit}"
    return f"{seconds:.1f} s"


def conditions(plan: Plan) -> str:
    chatter = f"a position every {span(plan.chatter_s)}" if plan.chatter_s else "no chatter"
    cast = f"{len(plan.nodes)} nodes"
    if stock := len(plan.stock_radios):
        cast += f" and {stock} stock radio{'s' * (stock > 1)}"
    return (
        f"{cast} for {span(plan.duration_s)}; {plan.region}, {plan.preset}, "
        f"firmware {plan.firmware}; {plan.loss:.0%} loss; {chatter}; seed {plan.seed}"
    )


def page(plan: Plan, outcomes: Sequence[Outcome]) -> str:
    title = escape(f"Waypost drill: {plan.name}")
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>"
        f"<p>{escape(conditions(plan))}. The radios are modelled, not measured.</p>"
        f"{_table(outcomes)}{''.join(_plots(plan, outcomes))}</html>\n"
    )


def _table(outcomes: Sequence[Outcome]) -> str:
    columns = [figures(outcome.score) for outcome in outcomes]
    head = "".join(f"<th>{outcome.router}</th>" for outcome in outcomes)
    rows = (
        f"<tr><th>{escape(label)}</th>{''.join(f'<td>{each[label]}</td>' for each in columns)}</tr>"
        for label in columns[0]
    )
    return f"<table><tr><th></th>{head}</tr>{''.join(rows)}</table>"


def _plots(plan: Plan, outcomes: Sequence[Outcome]) -> Iterator[str]:
    best_s, hours = earliest_arrivals_s(plan), plan.duration_s / 3600
    best_latencies_s = [at_s - plan.messages[index].at_s for index, at_s in best_s.items()]
    seen = {outcome.router: outcome.observer for outcome in outcomes}
    possible = _count("could arrive", best_s.values())
    delivered = [_count(router, each.delivered_s.values()) for router, each in seen.items()]
    receipted = [_count(router, each.receipted_s.values()) for router, each in seen.items()]
    latencies = [_count("could arrive", best_latencies_s)]
    latencies += [_count(router, each.latencies_s) for router, each in seen.items()]
    airtime = [
        _total(router, ((60 * minute, s) for minute, s in each.airtime_by_minute_s.items()))
        for router, each in seen.items()
    ]
    slowest_h = max((each.points[-1][0] for each in latencies if each.points), default=hours)
    yield _plot("Messages delivered", "hours into the drill", hours, [possible, *delivered])
    yield _plot("Receipts that came back", "hours into the drill", hours, [possible, *receipted])
    yield _plot("Messages delivered, by wait", "hours since sending", slowest_h or 1, latencies)
    yield _plot("Airtime spent, in seconds", "hours into the drill", hours, airtime)


def _count(name: str, times_s: Iterable[float]) -> _Series:
    return _total(name, ((time_s, 1) for time_s in times_s))


def _total(name: str, amounts: Iterable[tuple[float, float]]) -> _Series:
    ordered = sorted(amounts)
    totals = accumulate(amount for _, amount in ordered)
    return _Series(name, list(zip((time_s / 3600 for time_s, _ in ordered), totals, strict=True)))


def _plot(title: str, x_label: str, x_end: float, series: Sequence[_Series]) -> str:
    y_end = 1.05 * max([1.0, *(each.points[-1][1] for each in series if each.points)])
    right, bottom = _LEFT + _WIDTH, _TOP + _HEIGHT

    def x_of(value: float) -> int:
        return round(_LEFT + _WIDTH * value / x_end)

    def y_of(value: float) -> float:
        return round(bottom - _HEIGHT * value / y_end, 1)

    marks, keys = [_text(_LEFT + _WIDTH / 2, bottom + 36, "middle", x_label)], []
    marks += (_text(x_of(tick), bottom + 17, "middle", f"{tick:g}") for tick in _ticks(x_end))
    for tick in _ticks(y_end):
        marks.append(f'<line x1="{_LEFT}" x2="{right}" y1="{y_of(tick)}" y2="{y_of(tick)}"/>')
        marks.append(_text(_LEFT - 6, y_of(tick) + 4, "end", f"{tick:,g}"))
    for each in series:
        stroke = _STROKES[each.name]
        # One step for each column of pixels, however long the drill.
        steps = "".join(f"H{x}V{y}" for x, y in {x_of(x): y_of(y) for x, y in each.points}.items())
        marks.append(f'<path {stroke} d="M{_LEFT} {bottom}{steps}H{right}"/>')
        sample = f'<svg width="21" height="8"><path {stroke} d="M0 4H21"/></svg>'
        keys.append(f'<span class="key">{sample} {each.name}</span>')
    return (
        f"<figure><figcaption>{title}</figcaption>{' '.join(keys)}"
        f'<svg viewBox="0 0 {right + 14} {bottom + 42}" role="img" aria-label="{title}">'
        f"{''.join(marks)}</svg></figure>"
    )


def _text(x: float, y: float, anchor: str, text: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{text}</text>'


def _ticks(end: float) -> list[float]:
    magnitude = 10.0 ** floor(log10(end / 6))
    step = next(magnitude * times for times in (1, 2, 5, 10) if end / (magnitude * times) <= 6)
    return [step * number for number in range(int(end / step) + 1)]
