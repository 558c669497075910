import pytest

from waypost.providers.models.decoder.words import quote, split

NAMES = ["Daniel", "Daniela", "Daniel Ortiz", "Zoë", "Олег", "李明", "Strauß", "Jo", "JO", "राम"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("tell DANIELA, not daniel.", [("Daniela",), ("Daniel",)]),
        ("tell daniel   ortiz:hi", [("Daniel Ortiz",)]),
        ("tell Danielle, Daniel's aunt and Jean-Daniel", []),
        ("tell 'Daniel' hi", [("Daniel",)]),
        ("tell Zoe\u0308 and STRAUSS, not Zoe", [("Zoë",), ("Strauß",)]),
        ("скажи ОЛЕГ привет", [("Олег",)]),
        ("告诉李明门开了", [("李明",)]),
        ("रामू राम", [("राम",)]),
        ("tell jo", [("Jo", "JO")]),
    ],
)
def test_names_in_a_request(text, found):
    assert [word.names for word in split(text, NAMES) if word.names] == found


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("-5  degrees,\nJo's  out.", "-5  degrees,\nJo's  out"),
        ("“come home”.", "come home"),
        ('"a" or "b"', '"a" or "b"'),
        ("call f(x) (twice).", "call f(x) (twice)"),
        ("'it's late'", "it's late"),
    ],
)
def test_a_span_keeps_the_characters_of_the_request(text, quoted):
    assert quote(text, split(text, NAMES), with_tail=False) == quoted
