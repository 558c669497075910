import pytest

from tests.providers.models.helpers import (
    HEADS,
    VOCABULARY,
    WIDTH,
    quietly,
    save,
    tiny_llama,
    tiny_sentencepiece_llama,
    tiny_weights,
)
from waypost.providers.models.pull import pull

gguf = pytest.importorskip("gguf", reason="the llm extra is not installed")
np = pytest.importorskip("numpy")

LLAMA_3 = {
    "rope_type": "llama3",
    "factor": 32,
    "low_freq_factor": 1,
    "high_freq_factor": 4,
    "original_max_position_embeddings": 8192,
}


@pytest.fixture
def convert(cache, tmp_path):
    return lambda files: pull(str(save(files, tmp_path / "tiny")), quietly)


def test_conversion_keeps_the_weights_and_interleaves_each_head(tiny_gguf):
    tensors = {t.name: t for t in gguf.GGUFReader(tiny_gguf).tensors}
    head = WIDTH // HEADS
    interleaved = [r // head * head + r % head // 2 + r % 2 * head // 2 for r in range(WIDTH // 2)]
    for name, rows in ("v", slice(None)), ("k", interleaved):
        shape, values = tiny_weights()[f"model.layers.0.self_attn.{name}_proj.weight"]
        tensor = tensors[f"blk.0.attn_{name}.weight"]
        converted = gguf.dequantize(tensor.data, tensor.tensor_type)
        assert np.allclose(converted, np.reshape(values, shape)[rows], atol=0.005)


def test_sentencepiece_merges_in_its_own_order_and_falls_back_to_bytes(convert):
    import llama_cpp

    model = convert(tiny_sentencepiece_llama())
    pieces = gguf.GGUFReader(model).fields["tokenizer.ggml.tokens"].contents()
    llama = llama_cpp.Llama(str(model), vocab_only=True, verbose=False)
    tokens = llama.tokenize("abc abé".encode())
    assert [pieces[token] for token in tokens] == ["<s>", "▁a", "bc", "▁", "ab", "<0xC3>", "<0xA9>"]
    assert llama.detokenize(tokens).decode().strip() == "abc abé"


def test_a_continuation_gets_no_space_of_sentencepiece(convert):
    from waypost.providers.models.decoder.llama import Llama

    llama = Llama(convert(tiny_sentencepiece_llama()))
    assert llama.tokens("\n") == [3 + ord("\n")]
    assert llama.tokens(" a") + llama.tokens(",") == llama.tokens(" a,")


def test_llama_3_slows_only_its_long_waves(convert):
    model = convert(tiny_llama(rope_scaling=LLAMA_3, rope_theta=500_000))
    tensors = {tensor.name: tensor.data for tensor in gguf.GGUFReader(model).tensors}
    # The fifth wave is 4,443 positions long, so 28.1% of it is kept.
    assert tensors["rope_freqs.weight"] == pytest.approx([1, 1, 1, 1, 3.292, 32, 32, 32], abs=0.001)


@pytest.mark.parametrize(
    "scaling", [LLAMA_3, {"type": "linear", "factor": 4}, {"type": "yarn", "factor": 4}]
)
def test_scaled_positions_reach_the_model(convert, tiny_gguf, scaling):
    from waypost.providers.models.decoder.llama import Llama

    scaled, plain = Llama(convert(tiny_llama(rope_scaling=scaling))), Llama(tiny_gguf)
    assert np.allclose(scaled.after([5]), plain.after([5]), atol=0.01)
    far = [*range(200)] * 3
    assert not np.allclose(scaled.after(far), plain.after(far), atol=0.01)


def test_a_token_of_any_length_is_spelt_whole(convert):
    from waypost.providers.models.decoder.llama import Llama

    files, word = tiny_llama(), "ab" * 40
    files["tokenizer.json"] = files["tokenizer.json"].replace(b'"ab"', f'"{word}"'.encode())
    assert Llama(convert(files)).spelling(VOCABULARY) == word.encode()
