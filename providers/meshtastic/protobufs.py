"""The `meshtastic` package's protobufs, without the client that comes with them.

Importing anything from that package runs its `__init__`, which loads the whole threaded client:
7 MiB and a thread that a relay has no use for.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec, module_from_spec

__all__ = [
    "admin_pb2",
    "apponly_pb2",
    "atak_pb2",
    "channel_pb2",
    "config_pb2",
    "mesh_pb2",
    "paxcount_pb2",
    "portnums_pb2",
    "storeforward_pb2",
    "telemetry_pb2",
]


@contextmanager
def _skipping_init(package: str) -> Iterator[None]:
    """Let submodules be imported from an empty package, and then leave no trace of it.

    A later `import meshtastic` therefore starts afresh, and protobuf gives it the same classes.
    """
    if package in sys.modules or (spec := find_spec(package)) is None:
        yield
        return
    sys.modules[package] = module_from_spec(spec)
    try:
        yield
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]


with _skipping_init("meshtastic"):
    from meshtastic.protobuf import (
        admin_pb2,
        apponly_pb2,
        atak_pb2,
        channel_pb2,
        config_pb2,
        mesh_pb2,
        paxcount_pb2,
        portnums_pb2,
        storeforward_pb2,
        telemetry_pb2,
    )
