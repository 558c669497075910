"""A file input names a text file in the instance's own workspace, as `workspace:PATH`."""

import mimetypes
from fnmatch import fnmatch

from ....providers.contract.errors import Refusal
from ..packages import inputs
from ..packages.manifest import FileRule
from ..packages.package import Package
from .passages import is_text
from .workspace import Entry, Kind, Workspace

SCHEME = "workspace:"
MAX_SHOWN_BYTES = 64 << 10


def attached(package: Package, values: inputs.Values, workspace: Workspace) -> list[Entry]:
    rules, found = package.manifest.input.file_constraints if package.manifest.input else {}, []
    for field in inputs.file_fields(package.input_schema):
        given = values.get(field, [])
        for uri in given if isinstance(given, list) else [given]:
            if not str(uri).startswith(SCHEME):
                raise _unfit(field, f"should be {SCHEME}PATH; see `waypost instance put`")
            found.append(entry := workspace.get(Kind.FILE, uri.removeprefix(SCHEME)))
            rule = rules.get(field, FileRule())
            if not _is_accepted(entry.name, rule.accept):
                raise _unfit(field, f"takes only {rule.accept}")
            if entry.size > (most := min(rule.max_size, MAX_SHOWN_BYTES)):
                raise _unfit(field, f"takes files of up to {most:,.0f} bytes")
            if not is_text(workspace.read(entry)):
                raise _unfit(field, "is not text in UTF-8, which is all that a model here can read")
    return found


def _is_accepted(name: str, accept: str) -> bool:
    media_type = mimetypes.guess_type(name)[0] or "text/plain"
    kinds = [kind.strip().lower() for kind in accept.split(",")]
    return any(name.lower().endswith(kind) or fnmatch(media_type, kind) for kind in kinds)


def _unfit(field: str, fault: str) -> Refusal:
    return Refusal("invalid_input", f"input: {field} {fault}")
