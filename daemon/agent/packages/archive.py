"""Files by path, in a ZIP or a folder. Nothing is ever unpacked onto the disk."""

import io
import json
import re
import stat
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ....providers.contract.errors import Failure, Refusal
from ...kernel.words.invalid import first_fault

Files = Mapping[str, bytes]
M = TypeVar("M", bound=BaseModel)

MAX_ARCHIVE_BYTES = 32 << 20
MAX_INFLATED_BYTES = 64 << 20
MAX_FILES = 10_000
MAX_SEGMENTS = 16
MAX_PATH_CHARS = 255
MAX_TEXT_BYTES = 1 << 20
MAX_NESTING = 48

_LITTER = {"__MACOSX", ".DS_Store", ".git"}
# In a folder only. What is hidden there, such as .env, must not leave in an export unseen.
_UNPACKED = re.compile(r"\..*|.*~|#.*#|__MACOSX|Thumbs\.db|desktop\.ini", re.DOTALL)
_ENTRY_MARK = b"PK\x01\x02"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)


def invalid(cause: str) -> Refusal:
    return Refusal(Failure.INVALID_MANIFEST, cause)


def too_large(what: str, limit: int) -> Refusal:
    return Refusal("too_large", f"{what} may have {limit:,} bytes; leave something out")


def check_path(path: str) -> str:
    segments = path.split("/")
    if {"", ".", ".."} & set(segments) or "\\" in path or not path.isprintable():
        raise Refusal("invalid_path", f"{path[:80]!r} is no plain relative path, such as a/b.md")
    if len(segments) > MAX_SEGMENTS or len(path) > MAX_PATH_CHARS:
        limits = f"{MAX_SEGMENTS} parts and {MAX_PATH_CHARS} characters"
        raise Refusal("invalid_path", f"a path may have {limits}; shorten {path[:80]!r}")
    return path


class Zip(Files):
    """Checked by its directory at once; each file is inflated only when it is read."""

    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_ARCHIVE_BYTES:
            raise too_large("an archive", MAX_ARCHIVE_BYTES)
        # Before zipfile makes an object of each entry. Folders and nested archives count too.
        _check_totals(data.count(_ENTRY_MARK) // 4, 0)
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE:
            raise invalid("this is not a whole ZIP archive; fetch it again") from None
        entries = [each for each in self._zip.infolist() if _is_file(each)]
        _check_totals(len(entries), sum(each.file_size for each in entries))
        wrapper = _wrapper([each.filename for each in entries])
        self._entries = {each.filename.removeprefix(wrapper): each for each in entries}
        if len(self._entries) < len(entries):
            raise invalid("the archive holds two files of one name; pack it again")

    def __getitem__(self, path: str) -> bytes:
        entry = self._entries[path]
        try:
            with self._zip.open(entry) as file:
                # With no size, zipfile would inflate all of an entry that understates it.
                return file.read(entry.file_size + 1)
        except _DAMAGE:
            raise invalid(f"{path} is damaged in the archive; fetch it again") from None

    def __contains__(self, path: object) -> bool:
        return path in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


def _is_file(entry: zipfile.ZipInfo) -> bool:
    path = check_path(entry.orig_filename.removesuffix("/"))
    if entry.is_dir() or _LITTER & set(path.split("/")):
        return False
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise invalid(f"{path} is a link; pack the file itself")
    if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise invalid(f"{path} is encrypted or oddly compressed; pack it as a plain ZIP")
    return True


def _wrapper(paths: list[str]) -> str:
    """The folder that a file manager puts around everything."""
    tops = {"".join(path.partition("/")[:2]) for path in paths}
    return tops.pop() if len(tops) == 1 and "/" in paths[0] else ""


def _check_totals(count: int, size: int) -> None:
    if count > MAX_FILES:
        raise Refusal("too_large", f"an archive may hold {MAX_FILES:,} files; leave some out")
    if size > MAX_INFLATED_BYTES:
        raise too_large("an archive's files together", MAX_INFLATED_BYTES)


def pack(files: Files) -> bytes:
    """The same files always give the same bytes: sorted, uncompressed and dated 1980."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(files, key=utf16):
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, files[path])
    Zip(data := buffer.getvalue())  # Never write what would be refused on the way back.
    return data


def utf16(text: str) -> bytes:
    """JavaScript's order, in which the format's hashes were defined."""
    return text.encode("utf-16-be")


def load(path: Path) -> bytes:
    """A file as it is, or a folder as an archive."""
    if not path.is_dir():
        with path.open("rb") as file:
            if len(data := file.read(MAX_ARCHIVE_BYTES + 1)) > MAX_ARCHIVE_BYTES:
                raise too_large(path.name, MAX_ARCHIVE_BYTES)
        return data
    found, size = {}, 0
    for each in _walk(path):
        size += each.stat().st_size
        found[check_path(each.relative_to(path).as_posix())] = each
        _check_totals(len(found), size)
    return pack({name: each.read_bytes() for name, each in found.items()})


def _walk(folder: Path) -> Iterator[Path]:
    for each in folder.iterdir():
        if _UNPACKED.fullmatch(each.name):
            continue
        if each.is_symlink() or not (each.is_file() or each.is_dir()):
            raise invalid(f"{each} is a link or a device; put the file itself there")
        yield from _walk(each) if each.is_dir() else [each]


def read_text(files: Files, path: str) -> str:
    if path not in files:
        raise invalid(f"{path} is missing; it belongs at the top of the package")
    if len(content := files[path]) > MAX_TEXT_BYTES:
        raise too_large(path, MAX_TEXT_BYTES)
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise invalid(f"{path} is not UTF-8; save it as that") from None


def read_json(files: Files, path: str) -> dict[str, Any]:
    too_deep = invalid(f"{path} may be nested {MAX_NESTING} deep")
    try:
        value = json.loads(read_text(files, path))
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise invalid(f"{path} is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise invalid(f"{path} should hold one JSON object")
    if any(depth > MAX_NESTING for depth, _ in containers(value)):
        raise too_deep
    return value


def read_model(files: Files, path: str, model: type[M]) -> M:
    try:
        return model.model_validate(read_json(files, path))
    except ValidationError as error:
        raise invalid(f"{path}: {first_fault(error)}") from None


def containers(value: Any) -> Iterator[tuple[int, Any]]:
    """Each object and list in a JSON value, with its depth."""
    waiting = [(1, value)]
    while waiting:
        depth, each = waiting.pop()
        if isinstance(each, dict | list):
            yield depth, each
            waiting += [(depth + 1, v) for v in (each.values() if isinstance(each, dict) else each)]


def write_json(value: object) -> bytes:
    return json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n"
