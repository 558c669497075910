"""Brings a model into the user's cache as one GGUF file.

Each source has a folder there. Work happens in its `partial` folder, which a later pull takes
up, and the file moves out of it only once it is on disk and has been loaded.
"""

import errno
import fcntl
import hashlib
import shutil
import subprocess
from pathlib import Path

from ..contract.errors import Refusal
from ..extras import require_extra
from ..files import make_folder, sync
from . import pipe
from .cache import cache_folder
from .progress import Progress
from .sources import Remote, parse


def pull(source: str, progress: Progress) -> Path:
    """Blocks until the model is in the cache. `sources.parse` lists the forms of `source`."""
    require_extra("llm", "llama_cpp", "gguf", "huggingface_hub")
    cache = cache_folder("models")
    try:
        origin = parse(source)
        folder = cache / hashlib.sha256(_identity(origin)).hexdigest()[:16]
        make_folder(folder)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return next(folder.glob("*.gguf"), None) or _fill(folder, origin, progress)
    except BlockingIOError:
        raise Refusal("pull_running", "This model is already being pulled; wait for it.") from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            mend = "free some space or set XDG_CACHE_HOME, and pull again"
            raise Refusal("disk_full", f"No room for the model in {cache}; {mend}.") from None
        place = error.filename or cache
        raise Refusal("invalid_path", f"Cannot use {place}: {error.strerror}; check it.") from None


def _identity(origin: Path | Remote) -> bytes:
    if isinstance(origin, Remote):
        return f"{origin.repo.lower()}:{origin.wanted.lower()}".encode()
    files = sorted(filter(Path.is_file, origin.iterdir())) if origin.is_dir() else [origin]
    return repr([(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files]).encode()


def _fill(folder: Path, origin: Path | Remote, progress: Progress) -> Path:
    partial = folder / "partial"
    partial.mkdir(exist_ok=True)
    try:
        model = _build(origin, partial, progress)
        progress(f"Checking {model.name}", 0, None)
        _check_loads(model)
    except Refusal as refusal:
        if refusal.code in ("invalid_model", "unsupported_model"):
            shutil.rmtree(partial)
        raise
    sync(model)
    model = model.replace(folder / f"{model.name.removesuffix('.gguf')}.gguf")
    sync(folder)
    shutil.rmtree(partial)
    return model


def _build(origin: Path | Remote, partial: Path, progress: Progress) -> Path:
    from .convert import convert
    from .hub import download

    if isinstance(origin, Remote):
        name, found = origin.repo.partition("/")[2], download(origin, partial, progress)
    else:
        name, found = origin.name, origin
    if found.is_dir():
        target = partial / f"{name}-Q8_0.gguf"
        convert(found, target, progress)
        return target
    with found.open("rb") as file:
        if file.read(4) != b"GGUF":
            mend = "name a .gguf file, a repository or a folder of safetensors"
            raise Refusal("invalid_model", f"{found.name} is not a GGUF file; {mend}.")
    if isinstance(origin, Remote):
        return found
    progress(f"Copying {found.name}", 0, None)
    return shutil.copyfile(found, partial / found.name)


def _check_loads(model: Path) -> None:
    """In a child, since llama.cpp aborts on some damaged files."""
    with subprocess.Popen(
        pipe.command(model),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as child:
        assert child.stdout
        if child.stdout.readline() != pipe.encode(pipe.READY):
            raise Refusal(
                "invalid_model",
                f"llama.cpp cannot load {model.name}: it is damaged, too large for this machine "
                "or of an unknown kind; choose another model.",
            )
