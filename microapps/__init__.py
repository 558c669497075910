"""Small declarative apps: plain values in, plain values out. The daemon does all the I/O.

`runtime` says how a host drives an app.
"""

from .app import App, Providers, from_data, load, to_yaml
from .authority import ActionUse, Authority, Claim, Diff, QueryUse, Share, authority, diff
from .engine.steps import Form, record_id
from .engine.work import Change, Outcome, Proposal, apply
from .fixtures import Sandbox, preview, run_tests
from .language.values import Clock, Row, Value
from .manifest.document import MAX_MANIFEST_BYTES
from .manifest.model import Manifest
from .migration import destiny, migrate
from .runtime import (
    Arrived,
    Data,
    Event,
    Import,
    Mail,
    Person,
    Reading,
    Submit,
    Tick,
    build_view,
    find_form,
    keyword,
    run,
)
from .spreadsheet import export_csv, import_csv
from .surfaces import SURFACES, render
from .view import View
from .wording import meant

__all__ = [
    "MAX_MANIFEST_BYTES",
    "SURFACES",
    "ActionUse",
    "App",
    "Arrived",
    "Authority",
    "Change",
    "Claim",
    "Clock",
    "Data",
    "Diff",
    "Event",
    "Form",
    "Import",
    "Mail",
    "Manifest",
    "Outcome",
    "Person",
    "Proposal",
    "Providers",
    "QueryUse",
    "Reading",
    "Row",
    "Sandbox",
    "Share",
    "Submit",
    "Tick",
    "Value",
    "View",
    "apply",
    "authority",
    "build_view",
    "destiny",
    "diff",
    "export_csv",
    "find_form",
    "from_data",
    "import_csv",
    "keyword",
    "load",
    "meant",
    "migrate",
    "preview",
    "record_id",
    "render",
    "run",
    "run_tests",
    "to_yaml",
]
