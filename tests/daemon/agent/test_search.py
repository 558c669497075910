import random

import pytest

from tests.daemon.agent.helpers import put
from waypost.daemon.agent.instances import memory, passages
from waypost.daemon.agent.views import PIECE_BYTES

BOOK = "".join(f"Paragraph {n} is about the fence and the gate.\n\n" for n in range(9000))


@pytest.fixture
def keeper(world, ana):
    """The secret shares a shard with the start of the book."""
    ana.call("instance.new", agent="field-notes")
    put(ana, "field-notes", "secret.txt", "zanzibar")
    put(ana, "field-notes", "book.txt", BOOK)
    world.run(60)
    return ana


def found(node, words):
    return [
        each["citation"]
        for each in node.call("instance.search", instance="field-notes", words=words)
    ]


def on_disk(world, word):
    return any(word in path.read_bytes() for path in world.folder.rglob("*") if path.is_file())


def test_a_search_indexes_no_more_than_a_shards_worth(keeper, monkeypatch):
    weights, indexed = [], memory._indexed

    def watched(record, pieces):
        weights.extend(piece.weight for piece in pieces)
        return indexed(record, pieces)

    monkeypatch.setattr(memory, "_indexed", watched)
    keeper.power_cut()
    keeper.rebuild()
    assert found(keeper, "paragraph 17")[0] == "book.txt:35"
    assert sum(weights) < memory.SHARD_BYTES < len(BOOK) / 3
    assert found(keeper, "gates 8999")[0] == "book.txt:17999"


def test_forgetting_wipes_the_index_and_keeps_the_rest_searchable(world, keeper):
    def copies():
        query = "SELECT count(*) FROM blobs WHERE instr(content, CAST('zanzibar' AS BLOB))"
        return keeper.do(lambda core: core.record.one(query)[0])

    assert (found(keeper, "zanzibar"), copies()) == (["secret.txt:1"], 2)
    keeper.call("instance.forget", instance="field-notes", name="secret.txt")
    assert (found(keeper, "zanzibar"), found(keeper, "17")) == ([], ["book.txt:35"])
    world.run(60)
    assert not on_disk(world, b"anzibar")
    assert on_disk(world, b"paragraph")  # Only the index has it in lower case.
    keeper.call("instance.delete", instance="field-notes")
    world.run(60)
    assert not on_disk(world, b"paragraph")


def test_passages_cover_every_word_of_any_text():
    rng = random.Random(1)
    parts = [
        "é" * 400,
        "word ",
        "end. ",
        "\n",
        "\n\n",
        "\r\n\r\n",
        "\n- item ",
        "\n| a |",
        "#x ",
        "\t",
    ]
    content = "".join(rng.choices(parts, [1] + [40] * 9, k=30_000)).encode()
    covered = bytearray(content)
    for piece in range(len(content) // PIECE_BYTES + 1):
        for start in passages.starts(content, piece):
            size = len(passages.text_at(content, start).encode())
            assert 0 < size < 520
            covered[start : start + size] = b" " * size
    assert covered.split() == []
