import random
from base64 import b64encode
from zlib import crc32

import pytest

from waypost.providers import courier
from waypost.providers.contract.errors import Refusal
from waypost.providers.courier import Bag, Satchel, read_satchel, write_satchel

A, B = "a" * 16, "b" * 16


@pytest.fixture
def bags():
    draw = random.Random(1).randbytes
    return {hub: Bag.of([b64encode(draw(9 + n)).decode() for n in range(4)]) for hub in (A, B)}


@pytest.fixture
def path(tmp_path, bags):
    write_satchel(tmp_path / "mail.txt", bags)
    return tmp_path / "mail.txt"


def test_what_was_written_is_read_even_after_a_text_editor_saved_it(path, bags):
    assert read_satchel(path) == Satchel(bags)
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    assert read_satchel(path) == Satchel(bags)


def test_a_wrong_byte_spoils_only_its_line_and_the_loss_is_named(path, bags):
    whole = path.read_bytes()
    for at, byte in enumerate(whole):
        path.write_bytes(whole[:at] + bytes([byte ^ 1 << at % 8]) + whole[at + 1 :])
        found, line = read_satchel(path), whole.count(b"\n", 0, at)
        lost = [(hub, gap) for hub, bag in found.bags.items() for gap in bag.gaps()]
        if byte == ord("\n"):
            assert found.bags == bags
        elif line == 0:
            assert found == Satchel(bags, lists_its_bags=False)
        else:
            hub, index = divmod(line - 1, 4)
            assert lost == [((A, B)[hub], (index + 1, index + 1))]
        assert all(bag.frames.items() <= bags[h].frames.items() for h, bag in found.bags.items())


def test_a_file_cut_short_names_even_a_bag_that_is_wholly_gone(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:4])[:-5])
    found = read_satchel(path)
    assert {hub: bag.gaps() for hub, bag in found.bags.items()} == {A: [(3, 4)], B: [(1, 4)]}
    write_satchel(path, found.bags)
    assert read_satchel(path) == found


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "not_a_courier_file"),
        (b"a" * 1_000_000, "not_a_courier_file"),
        (b"waypost-courier 2 %08x" % crc32(b"waypost-courier 2"), "newer_file"),
    ],
    ids=["empty", "other", "newer"],
)
def test_another_kind_of_file_is_refused(path, content, code):
    path.write_bytes(content)
    with pytest.raises(Refusal) as refusal:
        read_satchel(path)
    assert refusal.value.code == code


def test_the_size_is_bounded_both_ways(path, bags, monkeypatch):
    monkeypatch.setattr(courier, "MAX_FILE_BYTES", 100)
    for too_big in (lambda: read_satchel(path), lambda: write_satchel(path, bags)):
        with pytest.raises(Refusal, match="too little"):
            too_big()


def test_a_failed_write_leaves_the_old_file_and_no_litter(path, bags, monkeypatch):
    def full(_descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(Refusal, match="No space left"):
        write_satchel(path, {})
    assert (read_satchel(path).bags, list(path.parent.iterdir())) == (bags, [path])
