"""How a model stretches its rotary positions to reach a longer context, restated for GGUF."""

import math
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

KINDS = ("default", "dynamic", "linear", "llama3", "yarn")
"""`dynamic` changes nothing within the model's stated context."""


class Rotary:
    def __init__(self, config: dict[str, Any], head_size: int) -> None:
        self._scaling = config.get("rope_scaling") or config.get("rope_parameters") or {}
        self._base = self._scaling.get("rope_theta", config.get("rope_theta", 10000))
        self._size = head_size
        self._trained_context = self._scaling.get(
            "original_max_position_embeddings", config["max_position_embeddings"]
        )
        self.kind = self._scaling.get("rope_type", self._scaling.get("type", "default"))

    def describe(self, writer: gguf.GGUFWriter) -> None:
        writer.add_rope_dimension_count(self._size)
        writer.add_rope_freq_base(self._base)
        if self.kind in ("linear", "yarn"):
            writer.add_rope_scaling_type(gguf.RopeScalingType(self.kind))
            writer.add_rope_scaling_factor(self._scaling["factor"])
            writer.add_rope_scaling_orig_ctx_len(self._trained_context)

    def divisors(self) -> NDArray[np.float32] | None:
        """Llama 3 slows its long waves, keeps its short ones, and blends those in between."""
        if self.kind != "llama3":
            return None
        factor, low, high = (self._scaling[f"{k}factor"] for k in ("", "low_freq_", "high_freq_"))
        wavelengths = math.tau * self._base ** (np.arange(0, self._size, 2) / self._size)
        kept = np.interp(self._trained_context / wavelengths, [low, high], [0, 1])
        return np.asarray(1 / (kept + (1 - kept) / factor), np.float32)
