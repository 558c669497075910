"""What a relay costs while it has nothing to do, feeding a watchdog as the service does."""

from importlib.util import find_spec

from ..service.systemd import WATCHDOG_S
from ..stage import Daemon, open_stage
from . import Bench, Figure
from .process import resident_mib, wakes_a_second

IDLE_MIB = 48


async def measure(bench: Bench) -> list[Figure]:
    async with open_stage(bench.folder) as stage:
        relay, ana = await stage.team("Relay", "Ana")
        for daemon in (ana, relay):
            await daemon.kill()
        relay.command = ["env", f"WATCHDOG_USEC={WATCHDOG_S * 10**6}", *relay.command]
        await relay.start()
        await relay.links_are("up")
        before = _files(relay)
        wakes = await wakes_a_second(relay)
        written = len(_files(relay) - before)
        extra = "with" if find_spec("llama_cpp") else "without"
        return [
            Figure("wakes of an idle relay with its radio", wakes, "/s", at_most=0.2),
            Figure(f"memory, {extra} the llm extra", resident_mib(relay), "MiB", at_most=IDLE_MIB),
            Figure("files written to", written, "", at_most=0),
            Figure("transmissions", len(stage.radios.log), "", at_most=0),
        ]


def _files(daemon: Daemon) -> set[tuple[str, int]]:
    return {(file.name, file.stat().st_mtime_ns) for file in daemon.home.path.iterdir()}
