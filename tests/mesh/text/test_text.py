import hashlib
import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.mesh.text.samples import ENGLISH, OTHER
from tests.mesh.text.second_decoder import SecondDecoder
from waypost.mesh.text import RAW, WORDS, pack, unpack, words
from waypost.mesh.text.table import FILE, frozen_table

MANUAL = (Path(__file__).parents[3] / "docs/text-codecs.md").read_text("utf-8")
VECTORS = re.findall(r'^\| `(".*")` \| (\d) \| `(\w*)` \|$', MANUAL, re.M)
AWKWARD = "aAbBsStT  '’\n\0.1éÉßİıſσςΣЯяёЁ中ー\u0301\u200d\ufe0f😂\U0010ffff"


def encode(text):
    """`pack` would hide a fault of codec 1 in any text that it sends raw."""
    return words.encode(frozen_table(), text)


def test_the_table_is_frozen():
    digest = hashlib.sha256(FILE.read_bytes()).hexdigest()
    assert digest == "63b6f528c78bda20cef5b1331219d060cde8de8a6c3b46c154b24a2b70f82811"
    assert digest in MANUAL


def test_the_manuals_vectors_hold():
    assert len(VECTORS) == 10
    for quoted, codec, packed in VECTORS:
        text, data = json.loads(quoted), bytes.fromhex(packed)
        assert pack(text) == (int(codec), data)
        assert unpack(int(codec), data, 100) == text


def test_a_decoder_that_follows_the_manual_agrees():
    second = SecondDecoder(FILE.read_bytes())
    for text in [*ENGLISH, *OTHER.values(), AWKWARD, ""]:
        assert second.decode(encode(text)) == text


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.text() | st.text(AWKWARD))
def test_any_text_comes_back_exactly_and_never_grows(text):
    size = len(text.encode())
    assert unpack(WORDS, encode(text), size) == text
    codec, data = pack(text)
    assert len(data) <= size
    assert unpack(codec, data, size) == text


def test_every_word_in_the_table_comes_back_in_every_case():
    text = " ".join(frozen_table().tokens)
    for cased in (text, text.title(), text.upper()):
        assert unpack(WORDS, encode(cased), 10**6) == cased


@pytest.mark.parametrize("unit", ["A", "Ab", " ", "q", "'", "中", ENGLISH[0]], ids=ascii)
def test_sixteen_kibibytes_come_back(unit):
    text = unit * (16384 // len(unit.encode()))
    assert unpack(WORDS, encode(text), 16384) == text


def test_english_messages_shrink_to_a_third():
    packed = sum(len(pack(text)[1]) for text in ENGLISH)
    assert packed / sum(len(text.encode()) for text in ENGLISH) < 1 / 3


@pytest.mark.parametrize("language", OTHER)
def test_other_languages_and_scripts_shrink(language):
    assert len(pack(OTHER[language])[1]) / len(OTHER[language].encode()) < 0.7


@pytest.mark.parametrize("text", [ENGLISH[0], OTHER["chinese"], OTHER["thai"]], ids=len)
def test_the_limit_is_in_bytes_of_text(text):
    size = len(text.encode())
    for codec, data in [(RAW, text.encode()), (WORDS, encode(text))]:
        assert unpack(codec, data, size) == text
        with pytest.raises(ValueError, match="longer than"):
            unpack(codec, data, size - 1)


def test_junk_is_refused_or_is_text_within_the_limit():
    rng, outcomes = random.Random(1), set()
    junk = [rng.randbytes(rng.randrange(40)) for _ in range(2000)]
    for data in [*junk, *(bytes([byte]) * 500 for byte in range(256))]:
        try:
            assert len(unpack(WORDS, data, 200).encode()) <= 200
            outcomes.add("text")
        except ValueError:
            outcomes.add("refused")
    assert outcomes == {"text", "refused"}


@pytest.mark.parametrize(
    ("codec", "data"), [(2, b"hi"), (RAW, b"\xff"), (WORDS, encode("a\ud800"))], ids=ascii
)
def test_what_is_not_text_is_refused(codec, data):
    with pytest.raises(ValueError, match=r"codec"):
        unpack(codec, data, 100)
