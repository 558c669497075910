"""llama.cpp, reduced to one question: what is likely to follow these tokens?"""

import ctypes
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from ...contract.errors import Refusal
from ...contract.models import Remark
from .saved import SavedStates

CONTEXT_TOKENS = 4096
BATCH_TOKENS = 64
"""Bounds the logits held at once, which take a float for each word of the vocabulary."""
STEP_TOKENS = 256
"""Less of a prefix than this is not worth a write to the SD card."""
CHECKPOINT_S = 20

_GAP = "\ue000"  # Holds a text's place in a chat format.

LogProbs = NDArray[np.float32]


def threads() -> int:
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return min(4, len(allowed) or os.cpu_count() or 1)


class Llama:
    def __init__(self, path: Path, on_progress: Callable[[], None] = lambda: None) -> None:
        """`on_progress` is called at each step through a prefix, and never for a request."""
        self._on_progress = on_progress
        try:
            self._llama = llama_cpp.Llama(
                str(path),
                n_ctx=CONTEXT_TOKENS,
                n_batch=BATCH_TOKENS,
                n_threads=threads(),
                n_threads_batch=threads(),
                verbose=False,
            )
        except ValueError:
            raise Refusal(
                "invalid_model",
                f"{path.name} is missing, damaged or of a kind that llama.cpp cannot load; "
                "delete it and run `waypost model pull` again.",
            ) from None
        self._batch = llama_cpp.llama_batch_init(BATCH_TOKENS, 0, 1)
        self._vocabulary = llama_cpp.llama_model_get_vocab(self._llama.model)
        self._cached: list[int] = []
        self._predicted: dict[int, LogProbs] = {}
        """What follows each of the latest cached tokens, by its position."""
        self._saved = SavedStates(path, llama_cpp.__version__)
        self._line = lru_cache(1024)(self._tokenize_line)
        self.evaluated = 0

    def begin(self, shared: str, own: str) -> list[int]:
        """Evaluates a prefix, or takes either of its stages from disk. No request belongs in it."""
        first, newline, rest = shared.partition("\n")
        start = self._tokenize(first) + self.tokens(newline + rest)
        whole = start + self.tokens(own)
        if self._shared(whole) < len(whole):
            self._learn(whole, kept={len(start), len(whole)})
        return whole

    def tokens(self, text: str) -> list[int]:
        """Of a continuation, line by line, so that a line's end is always a token of its own."""
        return [token for line in re.split("(?=\n)", text) for token in self._line(line)]

    def chat(self, turns: Sequence[Remark]) -> list[int]:
        """In the model's chat format, up to where the assistant's next words begin."""
        messages = (llama_cpp.llama_chat_message * len(turns))(
            *(llama_cpp.llama_chat_message(turn.role.encode(), _GAP.encode()) for turn in turns)
        )
        template = self._llama.metadata.get("tokenizer.chat_template", "chatml").encode()
        framed = ctypes.create_string_buffer(256 * (len(turns) + 1))
        size = llama_cpp.llama_chat_apply_template(
            template, messages, len(turns), True, framed, len(framed)
        )
        first, *frames = framed.raw[:size].split(_GAP.encode())
        if size < 0 or len(frames) != len(turns):
            raise Refusal(
                "invalid_model", "llama.cpp knows no chat format for this model; pull another."
            )
        tokens = self._llama.tokenize(first, special=True)
        for turn, frame in zip(turns, frames, strict=True):
            for part, is_frame in (turn.text.encode(errors="replace"), False), (frame, True):
                tokens += self._llama.tokenize(part, add_bos=False, special=is_frame)
        return tokens

    def spelling(self, token: int) -> bytes:
        """The library's `detokenize` loses any token of over 32 bytes: 11 letters of Thai."""
        assert self._vocabulary
        spell = partial(llama_cpp.llama_token_to_piece, self._vocabulary, token)
        size = -spell(b"", 0, 0, False)  # With no room, it answers with minus the size.
        spell(piece := ctypes.create_string_buffer(size), size, 0, False)
        return piece.raw

    def ends(self, token: int) -> bool:
        return bool(self._vocabulary and llama_cpp.llama_vocab_is_eog(self._vocabulary, token))

    def _tokenize_line(self, line: str) -> list[int]:
        # Some tokenisers put a space before any text; behind a guard they leave it as it is.
        guard = "a" if line[:1].isdigit() else "0"
        return self._tokenize(guard + line)[len(self._tokenize(guard)) :]

    def _tokenize(self, text: str) -> list[int]:
        """Nobody's text can spell a control token."""
        return self._llama.tokenize(text.encode(errors="replace"), special=False)

    def after(self, tokens: Sequence[int]) -> LogProbs:
        [prediction] = self.along(tokens[:-1], tokens[-1:])
        return prediction

    def foresee(self, context: Sequence[int], guess: Sequence[int]) -> None:
        """Reads on past the context. A token costs far less in a batch than in its own pass."""
        room = max(0, CONTEXT_TOKENS - len(context))
        list(self.along(context[:-1], [*context[-1:], *guess[:room]]))

    def along(self, context: Sequence[int], run: Sequence[int]) -> Iterator[LogProbs]:
        """The prediction after each token of `run`. What the last call shares is not redone."""
        tokens = [*context, *run]
        if len(tokens) > CONTEXT_TOKENS:
            raise Refusal(
                "request_too_long",
                f"The request and the actions on offer exceed the model's {CONTEXT_TOKENS} "
                "tokens; shorten the request or offer fewer actions.",
            )
        done, shared = len(context), self._shared(tokens)
        while done < shared and done in self._predicted:
            yield self._predicted[done]
            done += 1
        if run and done == len(tokens):
            return
        self._rewind(tokens[:done])
        for start in range(len(self._cached), len(tokens), BATCH_TOKENS):
            chunk = tokens[start : start + BATCH_TOKENS]
            wanted = range(max(0, done - start), len(chunk))
            self._evaluate(chunk, wanted)
            fresh = {start + index: self._log_probs(index) for index in wanted}
            self._predicted = dict([*self._predicted.items(), *fresh.items()][-BATCH_TOKENS:])
            yield from fresh.values()

    def _learn(self, tokens: list[int], kept: set[int]) -> None:
        """Saves the state at the lengths in `kept`.

        A slow machine also saves on the way, so that it gets there even if each try is cut short.
        """
        known = self._shared(tokens)
        steps = [n for n in sorted({*kept, *range(0, len(tokens), STEP_TOKENS)}) if n > known]
        saved = next((n for n in reversed(steps) if self._restore(tokens[:n])), known)
        last_kept, saved_s = (saved if saved in kept else known), time.monotonic()
        for length in [n for n in steps if n > saved]:
            list(self.along(tokens[:length], []))
            is_due = length in kept and length - last_kept >= STEP_TOKENS
            if is_due or time.monotonic() - saved_s > CHECKPOINT_S:
                if saved not in kept:
                    self._saved.forget(tokens[:saved])
                self._saved.save(tokens[:length], self._write_state)
                saved, saved_s = length, time.monotonic()
                last_kept = length if length in kept else last_kept
            self._on_progress()

    def _write_state(self, file: Path) -> bool:
        tokens = (llama_cpp.llama_token * len(self._cached))(*self._cached)
        arguments = self._llama.ctx, bytes(file), 0, tokens, len(tokens)
        return bool(llama_cpp.llama_state_seq_save_file(*arguments))

    def _restore(self, tokens: list[int]) -> bool:
        if not (file := self._saved.find(tokens)):
            return False
        self._rewind([])
        read, count = (llama_cpp.llama_token * len(tokens))(), ctypes.pointer(ctypes.c_size_t())
        if llama_cpp.llama_state_seq_load_file(
            self._llama.ctx, bytes(file), 0, read, len(read), count
        ):
            self._cached = list(read)
        return self._cached == tokens

    def _shared(self, context: Sequence[int]) -> int:
        pairs = enumerate(zip(self._cached, context, strict=False))
        return next((i for i, (a, b) in pairs if a != b), min(len(self._cached), len(context)))

    def _rewind(self, context: Sequence[int]) -> None:
        keep = self._shared(context)
        memory = llama_cpp.llama_get_memory(self._llama.ctx)
        assert memory
        if not llama_cpp.llama_memory_seq_rm(memory, 0, keep, -1):
            # A recurrent model cannot forget only its last tokens.
            llama_cpp.llama_memory_clear(memory, False)
            keep = 0
        del self._cached[keep:]
        self._predicted = {at: likely for at, likely in self._predicted.items() if at < keep}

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
