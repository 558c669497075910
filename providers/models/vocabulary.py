"""A Hugging Face byte-level BPE tokeniser, restated for GGUF."""

from typing import Any

import gguf

# llama.cpp knows the ways of cutting text before BPE only by name.
_PRE_TOKENIZERS = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    ("Split", "ByteLevel"): "llama-bpe",
}


def pre_tokenizer(tokenizer: dict[str, Any]) -> str | None:
    """llama.cpp's name for it, or None for a tokeniser that we cannot restate."""
    if tokenizer["model"]["type"] != "BPE" or not (first := tokenizer.get("pre_tokenizer")):
        return None
    return _PRE_TOKENIZERS.get(tuple(step["type"] for step in first.get("pretokenizers", [first])))


def add_vocabulary(
    writer: gguf.GGUFWriter, size: int, tokenizer: dict[str, Any], config: dict[str, Any]
) -> None:
    tokens = [f"[PAD{index}]" for index in range(size)]
    types = [gguf.TokenType.UNUSED] * size
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], types[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer.get("added_tokens", ()):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], types[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    for role, add in ("bos_token", writer.add_bos_token_id), ("eos_token", writer.add_eos_token_id):
        if token := config.get(role):
            add(tokens.index(token if isinstance(token, str) else token["content"]))
    if "add_bos_token" in config:
        writer.add_add_bos_token(config["add_bos_token"])
    if template := config.get("chat_template"):
        writer.add_chat_template(template)
