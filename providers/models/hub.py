"""Downloads from Hugging Face, or from the mirror that HF_ENDPOINT names.

huggingface_hub finds the files and the user's token. The transfer is ours because that library
throws an interrupted one away, and a slow link may never finish a model in one go.
"""

import hashlib
import os
from http import HTTPStatus
from pathlib import Path

import httpx2
import huggingface_hub as hf
from huggingface_hub.errors import HFValidationError, OfflineModeIsEnabled
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from ..contract.errors import Refusal
from . import convert
from .progress import Progress
from .sources import Remote, choose_gguf

STALL_S = 60


def download(remote: Remote, folder: Path, progress: Progress) -> Path:
    """Returns a GGUF file, or a folder with a model to convert, somewhere in `folder`."""
    try:
        return _download(remote, folder, progress)
    except HFValidationError:
        raise _not_found(remote) from None
    except (httpx2.HTTPError, OfflineModeIsEnabled) as error:
        response = getattr(error, "response", None)
        if response is not None and response.status_code in (401, 403, 404):
            raise _not_found(remote) from None
        cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        raise Refusal(
            "no_network",
            f"Cannot fetch {remote.repo} from the model hub ({cause}); check the network and pull "
            "again, which resumes.",
        ) from None


def _download(remote: Remote, folder: Path, progress: Progress) -> Path:
    api = hf.HfApi(endpoint=os.environ.get("HF_ENDPOINT"))
    progress(f"Looking up {remote.repo}", 0, None)
    info = api.model_info(remote.repo, timeout=STALL_S)
    files = [file.rfilename for file in info.siblings or ()]
    # A folder for each commit, so that two versions of a model are never spliced.
    folder /= hashlib.sha256(str(info.sha).encode()).hexdigest()[:16]
    folder.mkdir(exist_ok=True)

    def fetch(name: str) -> Path:
        url = hf.hf_hub_url(remote.repo, name, revision=info.sha, endpoint=api.endpoint)
        return _fetch(url, folder / Path(name).name, progress)

    if gguf := choose_gguf(remote, files):
        return fetch(gguf)
    settings, weights = convert.needed_files(remote.repo, files)
    for name in settings:
        fetch(name)
    convert.describe(folder)  # Refuses a model that we cannot convert before its weights come.
    for name in weights:
        fetch(name)
    return folder


def _fetch(url: str, target: Path, progress: Progress) -> Path:
    if target.exists():
        return target
    metadata = hf.get_hf_file_metadata(url, timeout=STALL_S)
    part = target.with_name(f"{target.name}.part")
    part.touch()
    if part.stat().st_size != metadata.size:
        _resume(url, part, f"Downloading {target.name}", metadata.size, progress)
    with part.open("rb") as file:
        os.fsync(file.fileno())
        if len(metadata.etag or "") == 64:  # The hub tags large files with their SHA-256.
            progress(f"Checking {target.name}", 0, None)
            if hashlib.file_digest(file, "sha256").hexdigest() != metadata.etag:
                part.unlink()
                raise Refusal("download_damaged", f"{target.name} arrived damaged; pull again.")
    return part.replace(target)


def _resume(url: str, part: Path, stage: str, size: int | None, progress: Progress) -> None:
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    if 0 < (done := part.stat().st_size) < (size or 0):
        headers["Range"] = f"bytes={done}-"
    session = hf.get_session()
    with session.stream("GET", url, headers=headers, timeout=STALL_S, follow_redirects=True) as got:
        got.raise_for_status()
        with part.open("ab" if got.status_code == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
            for chunk in got.iter_bytes():
                file.write(chunk)
                progress(stage, file.tell(), size)


def _not_found(remote: Remote) -> Refusal:
    return Refusal(
        "unknown_model",
        f"The model hub has no {remote.repo} that is open to you; check the name, "
        "or set HF_TOKEN if it is private or gated.",
    )
