"""Turns a Llama-architecture safetensors folder into a Q8_0 GGUF file, a few rows at a time."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from ..contract.errors import Refusal
from .progress import Progress
from .rotary import KINDS, Rotary
from .vocabulary import add_vocabulary, is_supported

SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")
CHUNK_VALUES = 1 << 20
MAX_HEADER_BYTES = 100_000_000  # The safetensors format's own limit.

_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_Q8_0, _F32 = gguf.GGMLQuantizationType.Q8_0, gguf.GGMLQuantizationType.F32


@dataclass(frozen=True, slots=True)
class _Tensor:
    name: str
    shape: Sequence[int]
    dtype: str
    file: Path
    offset: int

    @property
    def target_type(self) -> gguf.GGMLQuantizationType:
        block, _ = gguf.GGML_QUANT_SIZES[_Q8_0]
        return _Q8_0 if len(self.shape) == 2 and self.shape[1] % block == 0 else _F32

    @property
    def target_bytes(self) -> int:
        return math.prod(gguf.quant_shape_to_byte_shape(self.shape, self.target_type))


def needed_files(model: str, files: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """Which of a model's files are its settings, and which its weights."""
    weights = sorted(f for f in files if f.startswith("model") and f.endswith(".safetensors"))
    lacking = [f for f in SETTINGS if f not in files] + ([] if weights else ["model.safetensors"])
    if lacking:
        raise _unsupported(f"{model} has no whole GGUF file, nor {lacking[0]} to convert")
    return SETTINGS, weights


def describe(folder: Path, target: Path | None = None) -> gguf.GGUFWriter:
    """A writer that holds the model's settings and vocabulary, and has written nothing."""
    with _reading():
        config, tokenizer, tokenizer_config = (_json(folder / name) for name in SETTINGS)
        if (kind := config.get("model_type")) != "llama":
            raise _unsupported(f"Only Llama-architecture models can be converted, not {kind!r}")
        if (rotary := Rotary(config, _head_size(config))).kind not in KINDS:
            raise _unsupported(f"A model with {rotary.kind!r} rotary positions cannot be converted")
        if not is_supported(tokenizer):
            raise _unsupported("This model's kind of tokeniser cannot be converted")
        writer = gguf.GGUFWriter(target, "llama")
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_head_count(config["num_attention_heads"])
        writer.add_head_count_kv(config.get("num_key_value_heads", config["num_attention_heads"]))
        writer.add_key_length(_head_size(config))
        writer.add_value_length(_head_size(config))
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        rotary.describe(writer)
        add_vocabulary(writer, config["vocab_size"], tokenizer, tokenizer_config)
        return writer


def convert(folder: Path, target: Path, progress: Progress) -> None:
    _, weights = needed_files(folder.name, [file.name for file in folder.iterdir()])
    with _reading(), closing(describe(folder, target)) as writer:
        config = _json(folder / "config.json")
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
        tensors = [tensor for name in weights for tensor in _tensors(folder / name, names)]
        if (divisors := Rotary(config, _head_size(config)).divisors()) is not None:
            writer.add_tensor_info(
                "rope_freqs.weight", divisors.shape, divisors.dtype, divisors.nbytes
            )
        for t in tensors:
            writer.add_tensor_info(t.name, t.shape, np.dtype("f4"), t.target_bytes, t.target_type)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
    # The writer takes only whole tensors, and an embedding alone can outgrow a Pi's memory.
    done, total = 0, sum(tensor.target_bytes for tensor in tensors)
    with _reading(), target.open("ab") as file:
        if divisors is not None:
            file.write(bytes(-file.tell() % writer.data_alignment) + divisors.tobytes())
        for tensor in tensors:
            file.write(bytes(-file.tell() % writer.data_alignment))
            for rows in _rows(tensor, _head_size(config)):
                done += file.write(rows)
                progress("Converting", done, total)


def _tensors(path: Path, names: gguf.TensorNameMap) -> Iterator[_Tensor]:
    with path.open("rb") as file:
        header_bytes = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(min(header_bytes, MAX_HEADER_BYTES)))
    for key, entry in header.items():
        if key == "__metadata__" or key.endswith(".inv_freq"):  # llama.cpp derives the latter.
            continue
        name = names.get_name(key, try_suffixes=(".weight", ".bias"))
        if name is None or entry["dtype"] not in _STORED_AS:
            raise _unsupported(f"The {entry['dtype']!r} tensor {key!r} cannot be converted")
        offset = 8 + header_bytes + entry["data_offsets"][0]
        yield _Tensor(name, entry["shape"], entry["dtype"], path, offset)


def _rows(tensor: _Tensor, head_size: int) -> Iterator[bytes]:
    width = math.prod(tensor.shape[1:])
    step = max(1, CHUNK_VALUES // (width * head_size)) * head_size
    stored = np.dtype(_STORED_AS[tensor.dtype])
    with tensor.file.open("rb") as file:
        file.seek(tensor.offset)
        for first in range(0, tensor.shape[0], step):
            count = min(step, tensor.shape[0] - first)
            rows: NDArray[Any] = np.frombuffer(file.read(count * width * stored.itemsize), stored)
            if tensor.dtype == "BF16":  # The upper half of a float32.
                rows = (rows.astype(np.uint32) << 16).view(np.float32)
            if ".attn_q." in tensor.name or ".attn_k." in tensor.name:
                # llama.cpp rotates neighbouring rows, where the original pairs a head's halves.
                rows = rows.reshape(-1, 2, head_size // 2, width).swapaxes(1, 2)
            rows = rows.reshape(count, width).astype(np.float32)
            yield gguf.quantize(rows, tensor.target_type).tobytes()


def _head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, ZeroDivisionError) as error:
        cause = f"{type(error).__name__}: {str(error)[:80]}"
        raise Refusal(
            "invalid_model", f"The model's files are damaged ({cause}); fetch them afresh."
        ) from None


def _unsupported(cause: str) -> Refusal:
    return Refusal("unsupported_model", f"{cause}; pull a GGUF build of the model instead.")
