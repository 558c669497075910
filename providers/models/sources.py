"""What a person may name as a model, and which of a repository's files that means."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..contract.errors import Refusal

QUANTISATIONS = ("Q4_K_M", "Q5_K_M", "Q4_0", "Q6_K", "Q8_0", "F16", "BF16")
"""Best first for a small host: about half the memory of Q8_0, at a small loss."""

_REMOTE = re.compile(
    r"(?:(?:https?://)?(?:huggingface\.co|hf\.co)/)?"
    r"(?P<repo>\w[\w.-]*/\w[\w.-]*)"
    r"(?::(?P<quantisation>[\w.-]+)"
    r"|/(?:(?:blob|resolve)/main/)?(?P<file>[^?]+\.gguf)(?:\?.*)?"
    r"|(?:/tree/main)?/?)",
    re.ASCII | re.IGNORECASE,
)
_NOT_A_WHOLE_MODEL = re.compile(r"mmproj|-\d{5}-of-\d{5}", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Remote:
    repo: str
    wanted: str
    """A file, a quantisation, or empty for our choice."""


def parse(source: str) -> Path | Remote:
    """A file or folder, OWNER/REPO, OWNER/REPO:QUANTISATION, OWNER/REPO/FILE.gguf, or its URL."""
    source = source.strip()
    path = Path.home() / source[2:] if source.startswith("~/") else Path(source)
    if source and path.exists():
        return path.resolve()
    match = _REMOTE.fullmatch(source)
    if not match or match["repo"].endswith(".gguf"):
        raise Refusal(
            "unknown_model",
            f"{source!r} is no file, folder or repository; give a path, or a name such as "
            "HuggingFaceTB/SmolLM2-360M-Instruct.",
        )
    return Remote(match["repo"], match["quantisation"] or match["file"] or "")


def choose_gguf(remote: Remote, files: Sequence[str]) -> str | None:
    """None if the repository is one to convert."""
    ggufs = sorted(f for f in files if f.endswith(".gguf") and not _NOT_A_WHOLE_MODEL.search(f))
    if not ggufs and not remote.wanted:
        return None
    for wanted in [remote.wanted] if remote.wanted else QUANTISATIONS:
        ending = re.compile(rf"(^|[-._/]){re.escape(wanted)}(\.gguf)?$", re.IGNORECASE)
        if matches := list(filter(ending.search, ggufs)):
            return min(matches, key=len)
    if len(ggufs) == 1 and not remote.wanted:
        return ggufs[0]
    mend = f"name one of {', '.join(ggufs)}" if ggufs else "give the repository's name alone"
    missing = remote.wanted or "usual quantisation"
    raise Refusal("unknown_model", f"{remote.repo} has no {missing} as one GGUF file; {mend}.")
