import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.microapps.helpers import sandbox
from waypost.microapps import Clock
from waypost.microapps.fixtures import NOON
from waypost.microapps.language import syntax as s
from waypost.microapps.language.values import Kind, read, show
from waypost.microapps.wording import Fault

NAMES = st.sampled_from(["a", "tank", "x_1"])
TREES = st.recursive(
    st.builds(s.Name, NAMES)
    | st.builds(s.Literal, st.text("a'\"}${ \né", max_size=5), st.just(Kind.TEXT))
    | st.builds(s.Literal, st.sampled_from([0.0, 1e-7, 20.0, 0.1, 1e21]), st.just(Kind.NUMBER))
    | st.builds(s.Literal, st.sampled_from([0.0, 90.0, 5400.0, 86400.0]), st.just(Kind.DURATION))
    | st.builds(s.Literal, st.booleans(), st.just(Kind.YESNO)),
    lambda tree: (
        st.builds(s.Binary, st.sampled_from(list(s.PRECEDENCE)), tree, tree)
        | st.builds(s.Unary, st.sampled_from(["not", "-"]), tree)
        | st.builds(s.Get, tree, NAMES)
        | st.builds(s.Call, NAMES, st.lists(tree, max_size=2).map(tuple))
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TREES, TREES, st.text("a.$ {}1", min_size=1, max_size=3))
def test_printing_and_parsing_round_trip(one, other, text):
    assert s.parse_expression(str(one)) == one
    template = s.Template((one, text, other, one))
    assert s.parse_template(str(template)) == template


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("1 + 2 * 3 - -4", "11"),
        ("ago(now + 3h - 1s)", "in 3 h"),
        ("0.1 + 0.2", "0.3"),
        ("5 – 2 − 1", "2"),
        ("1 / 0", ""),
        ("90m + 1h * 2", "3h 30m"),
        ("now - 1d", "2026-07-15 12:00"),
        ("'ＯK ' = \"ok\"", "yes"),
        ("blank < 20", ""),
        ("not blank < 20", ""),
        ("blank < 20 or yes", "yes"),
        ("blank < 20 and no", "no"),
        ("either(blank, 7)", "7"),
        ("if(known(blank), 'a', 'b')", "b"),
        ("number('3,5') + 1", "4.5"),
        ("t.who", "ANA"),
        ("sort(t, -n).n", ""),
        ("sort(where(t, known(n)), -n).n", "1"),
        ("sum(t, n) + mean(t, n) + max(t, n) + min(t, n)", "15"),
        ("count(latest(t, who))", "2"),
        ("reverse(tally(t, who, n)).total", "5"),
        ("round(distance(0, 179.5, 0, -179.5), 0)", "111"),
        ("bearing(0, 0, 0, -1)", "270"),
    ],
)
def test_what_an_expression_comes_to(expression, shown):
    box = sandbox(f"""
        state: {{blank: number?}}
        records:
          t: {{fields: {{who: text, n: number?}}}}
        view:
          metric: |-
            {expression}
        fixtures:
          rows:
            t: [{{who: Ana, n: 1}}, {{who: Ben, n: 2.5}}, {{who: Ben}}, {{who: ANA, n: 4}}]
    """).fill()
    assert box.view().children[0].text == shown


@pytest.mark.parametrize(
    ("kind", "typed", "shown"),
    [
        *(("number", text, "1234.5") for text in ["1234,5", "1,234.5", "1.234,5", "1 234,5"]),
        ("number", "−20 %", "-20"),
        ("number", "0,125", "0.125"),
        ("yesno", "NO", "no"),
        *(("duration", text, "1h 30m") for text in ["90m", "1.5 Hours", "1 hr, 30 mins"]),
        *(("time", text, "2026-07-16 14:30") for text in ["14:30", "1430", "2:30 PM", "in 150m"]),
        *(("time", text, "2026-07-06 09:05") for text in ["2026/7/6 9:05", "2026-07-06T09:05Z"]),
        ("text", " 007 ", "007"),
    ],
)
def test_values_as_people_type_them(kind, typed, shown):
    assert show(read(typed, Kind(kind), NOON), Kind(kind), NOON) == shown


@pytest.mark.parametrize(
    ("kind", "typed", "why"),
    [
        ("number", "1,234", "two ways"),
        ("number", "nan", "not a number"),
        ("duration", "30", "no span"),
        ("time", "01/02/2026", "the year first"),
        ("time", "25:00", "no clear time"),
    ],
)
def test_an_unclear_value_is_never_guessed(kind, typed, why):
    with pytest.raises(Fault, match=why):
        read(typed, Kind(kind), NOON)


def test_a_time_of_day_is_local_and_the_nearest():
    just_after_midnight = Clock(NOON.now + 10.25 * 3600, utc_offset_s=7200)
    assert read("23:50", Kind.TIME, just_after_midnight) == just_after_midnight.now - 25 * 60
