"""Small declarative apps: plain values in, plain values out. The daemon does all the I/O.

`runtime` says how a host drives an app.
"""

# Every name that is imported here is for hosts to use.
# ruff: noqa: F401
# mypy: implicit-reexport

from .app import App, Providers, from_data, load, to_yaml
from .authority import Authority, Claim, Diff, Share, authority, diff
from .engine.steps import Form
from .engine.work import Change, Outcome, Proposal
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
