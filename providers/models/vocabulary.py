"""A Hugging Face BPE tokeniser, byte-level or SentencePiece, restated for GGUF."""

import re
from typing import Any

import gguf

Json = dict[str, Any]

# llama.cpp knows the ways of cutting text before byte-level BPE only by name.
_PRE_TOKENIZERS = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    ("Split", "ByteLevel"): "llama-bpe",
}


def is_supported(tokenizer: Json) -> bool:
    model = tokenizer["model"]
    return model["type"] == "BPE" and bool(model.get("byte_fallback") or _pre_tokenizer(tokenizer))


def add_vocabulary(writer: gguf.GGUFWriter, size: int, tokenizer: Json, config: Json) -> None:
    tokens = [f"[PAD{index}]" for index in range(size)]
    types = [gguf.TokenType.UNUSED] * size
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], types[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer.get("added_tokens", ()):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], types[added["id"]] = added["content"], kind
    merges = [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]]
    if splitter := _pre_tokenizer(tokenizer):
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(splitter)
        writer.add_token_merges(merges)
    else:
        writer.add_tokenizer_model("llama")
        writer.add_token_scores(_scores(tokens, merges))
        writer.add_add_space_prefix(_adds_a_space(tokenizer))
        for index, text in enumerate(tokens):
            if re.fullmatch("<0x[0-9A-F]{2}>", text):
                types[index] = gguf.TokenType.BYTE
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    for role, add in ("bos_token", writer.add_bos_token_id), ("eos_token", writer.add_eos_token_id):
        if token := config.get(role):
            add(tokens.index(token if isinstance(token, str) else token["content"]))
    if "add_bos_token" in config:
        writer.add_add_bos_token(config["add_bos_token"])
    if template := config.get("chat_template"):
        writer.add_chat_template(template)


def _steps(tokenizer: Json, stage: str) -> list[Json]:
    first = tokenizer.get(stage)
    return first.get(stage.replace("_", "") + "s", [first]) if first else []


def _pre_tokenizer(tokenizer: Json) -> str | None:
    return _PRE_TOKENIZERS.get(tuple(step["type"] for step in _steps(tokenizer, "pre_tokenizer")))


def _scores(tokens: list[str], merges: list[str]) -> list[float]:
    """SentencePiece joins the pair that makes the best-scored token, which is the merges' order."""
    ranks: dict[str, int] = {}
    for rank, merge in enumerate(merges):
        ranks.setdefault(merge.replace(" ", "", 1), rank)
    return [-float(ranks.get(token, len(merges))) for token in tokens]


def _adds_a_space(tokenizer: Json) -> bool:
    return any(
        step["type"] == "Prepend"
        or (step["type"] == "Metaspace" and step.get("prepend_scheme") != "never")
        for step in _steps(tokenizer, "normalizer") + _steps(tokenizer, "pre_tokenizer")
    )
