import pytest

pytest.importorskip("text_to_num", reason="the llm extra is not installed")

from waypost.providers.models.decoder.numerals import numerals


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a=2, b=-6.5 and .5", [2, -6.5, 0.5]),
        ("$2,000,000 or 1,2,3", [2_000_000, 1, 2, 3]),
        ("20ft by 3x4, pages 10-12, the 16th", [20, 3, 4, 10, 12, 16]),
        ("8% of $1.2M or 3 million", [8, 0.08, 1.2, 1_200_000, 3, 3_000_000]),
        ("1e-9 and 6.6 x 10^3", [1e-9, 6600]),
        ("Twenty-five, one hundred and six, two point five", [25, 106, 2.5]),
        ("minus three on the second day, one two", [-3, 2, 1, 2]),
        ("someone often weighs " + "9" * 40, []),
    ],
)
def test_the_numbers_in_a_request(text, values):
    assert [numeral.value for numeral in numerals(text)] == values
