"""llama.cpp, reduced to one question: what is likely to follow these tokens?"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from ...contract.errors import Refusal

CONTEXT_TOKENS = 4096
BATCH_TOKENS = 64
"""Bounds the logits held at once, which take a float for each word of the vocabulary."""

LogProbs = NDArray[np.float32]


class Llama:
    def __init__(self, path: Path) -> None:
        threads = min(4, os.cpu_count() or 1)
        try:
            self._llama = llama_cpp.Llama(
                str(path),
                n_ctx=CONTEXT_TOKENS,
                n_batch=BATCH_TOKENS,
                n_threads=threads,
                n_threads_batch=threads,
                verbose=False,
            )
        except ValueError:
            raise Refusal(
                "bad_model",
                f"{path.name} is missing, damaged or of a kind that llama.cpp cannot load; "
                "delete it and run `waypost model pull` again.",
            ) from None
        self._batch = llama_cpp.llama_batch_init(BATCH_TOKENS, 0, 1)
        self._cached: list[int] = []
        self.evaluated = 0

    def begin(self, text: str) -> list[int]:
        """The tokens of a text's start. Nobody's text can spell a control token."""
        return self._llama.tokenize(text.encode(errors="replace"), special=False)

    def tokens(self, text: str) -> list[int]:
        """The tokens of a continuation, which starts with a space or with punctuation."""
        # Some tokenisers put a space before any text; behind a digit they leave it as it is.
        return self.begin("0" + text)[len(self.begin("0")) :]

    def after(self, tokens: Sequence[int]) -> LogProbs:
        [prediction] = self.along(tokens[:-1], tokens[-1:])
        return prediction

    def along(self, context: Sequence[int], run: Sequence[int]) -> Iterator[LogProbs]:
        """The prediction after each token of `run`. What the last call shares is not redone."""
        tokens = [*context, *run]
        if len(tokens) > CONTEXT_TOKENS:
            raise Refusal(
                "request_too_long",
                f"The request and the actions on offer exceed the model's {CONTEXT_TOKENS} "
                "tokens; shorten the request or offer fewer actions.",
            )
        self._rewind(context)
        for start in range(len(self._cached), len(tokens), BATCH_TOKENS):
            chunk = tokens[start : start + BATCH_TOKENS]
            wanted = range(max(0, len(context) - start), len(chunk))
            self._evaluate(chunk, wanted)
            yield from map(self._log_probs, wanted)

    def _rewind(self, context: Sequence[int]) -> None:
        pairs = enumerate(zip(self._cached, context, strict=False))
        keep = next((i for i, (a, b) in pairs if a != b), min(len(self._cached), len(context)))
        memory = llama_cpp.llama_get_memory(self._llama.ctx)
        assert memory
        if not llama_cpp.llama_memory_seq_rm(memory, 0, keep, -1):
            # A recurrent model cannot forget only its last tokens.
            llama_cpp.llama_memory_clear(memory, False)
            keep = 0
        del self._cached[keep:]

    def _evaluate(self, chunk: Sequence[int], wanted: range) -> None:
        batch = self._batch
        batch.n_tokens = len(chunk)
        for i, token in enumerate(chunk):
            batch.token[i] = token
            batch.pos[i] = len(self._cached) + i
            batch.n_seq_id[i] = 1
            batch.seq_id[i][0] = 0
            batch.logits[i] = i in wanted
        if status := llama_cpp.llama_decode(self._llama.ctx, batch):
            raise RuntimeError(f"llama_decode returned {status}")
        self._cached += chunk
        self.evaluated += len(chunk)

    def _log_probs(self, index: int) -> LogProbs:
        pointer = llama_cpp.llama_get_logits_ith(self._llama.ctx, index)
        logits = np.ctypeslib.as_array(pointer, (self._llama.n_vocab(),))
        shifted: LogProbs = logits - logits.max()
        shifted -= np.log(np.exp(shifted).sum())
        return shifted
