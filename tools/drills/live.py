"""Marked test mail over a running node's real links, to measure what no simulation can."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from ...daemon.kernel.home import Home
from ...daemon.serve.rpc.client import call

_POLL_S = 0.25
# The engine gives up the message at about the time that the drill does, not before.
_GRACE_S = 60


@dataclass(frozen=True, slots=True)
class Trial:
    id: str
    state: str
    reason: str
    latency_s: float | None
    """From sealing until the receipt was back."""
    hops: int | None
    """How many radios repeated the recipient's last packet; unknown if it came by custody."""
    relays: int
    airtime_s: float
    """All that this node sent meanwhile, for any reason."""


def run_trial(home: Home, to: str, label: str, wait_s: float, policy: str | None) -> Trial:
    """One at a time, so that test mail never crowds the channel that it measures."""
    args = {"to": to, "text": f"TEST {label} from `waypost drill live`. No answer is needed."}
    if policy:
        args["policy"] = policy
    started = time.monotonic()
    step = call(home, "step.run", action="message.send", args=args | {"ttl_s": wait_s + _GRACE_S})
    while (trace := call(home, "trace", id=step["id"]))["state"] != "delivered":
        if time.monotonic() - started > wait_s:
            break
        time.sleep(_POLL_S)
    events = trace["events"]
    delivered = trace["state"] == "delivered"
    latency_s = events[0]["age_s"] - events[-1]["age_s"] if delivered else None
    heard = (each for each in call(home, "contact.list") if each["name"] == step["args"]["to"])
    recent = (
        c for c in heard if c["heard_s"] is not None and c["heard_s"] <= events[0]["age_s"] + 1
    )
    return Trial(
        id=step["id"],
        state=trace["state"],
        reason=trace["reason"],
        latency_s=latency_s,
        hops=next((contact["hops"] for contact in recent), None),
        relays=sum(event["kind"] == "mesh.handed_over" for event in events),
        airtime_s=call(home, "link.airtime", since=events[0]["seq"])["airtime_s"],
    )


def run_live(
    home: Home,
    to: str,
    count: int,
    wait_s: float,
    policy: str | None,
    on_trial: Callable[[Trial], None],
) -> dict[str, Any]:
    trials = []
    for number in range(1, count + 1):
        trials.append(run_trial(home, to, f"{number}/{count}", wait_s, policy))
        on_trial(trials[-1])
    latencies = [trial.latency_s for trial in trials if trial.latency_s is not None]
    return {
        "sent": count,
        "delivered": len(latencies),
        "latency_p50_s": median(latencies) if latencies else None,
        "latency_max_s": max(latencies, default=None),
        "airtime_s": sum(trial.airtime_s for trial in trials),
        "messages": [asdict(trial) for trial in trials],
    }
