"""Rain gauges up the valley report to the village, whenever the mesh lets them.

At each gauge, once a day:

    waypost token new gauge --allow data.send=rain --to Village
    WAYPOST_TOKEN=... python rain_gauges.py http://127.0.0.1:8080 report Village 2027-03-14 12.5

In the village, for good:

    waypost sensor add rain push --unit mm --stale-after 2d
    waypost token new log --allow data.inbox=rain --allow sensor.push=rain
    WAYPOST_TOKEN=... python rain_gauges.py http://127.0.0.1:8080 collect rain.jsonl
"""

import argparse
import json
import os
import struct
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from waypost.tools.companion import Client, Refusal

TYPE = "rain"
READING = struct.Struct(">HH")  # Days since EPOCH, and tenths of a millimetre.
EPOCH = date(2000, 1, 1)
WEEK_S = 7 * 86400


def report(node: Client, to: str, day: date, mm: float) -> str:
    """Safe to run again after a crash: the key makes each day's reading go out once."""
    payload = READING.pack((day - EPOCH).days, round(mm * 10))
    return node.send_data(to, TYPE, payload, key=f"{to} {day}", ttl_s=WEEK_S).id


def collect(node: Client, log: Path) -> Iterator[dict[str, object]]:
    """The log's last line says where to carry on, so no reading is lost or logged twice."""
    logged = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
    last = logged[-1] if logged else {"seq": 0, "era": None}
    known = {entry["id"] for entry in logged}
    for event in node.events(after=last["seq"], era=last["era"], kinds=["data"]):
        data = event.data
        if not (data and data.type == TYPE and len(data.payload) == READING.size):
            continue  # Another node wrote these bytes, so they may be anything.
        if event.id in known:
            continue  # A node that went back to a backup may tell of it again.
        known.add(event.id)
        days, tenths = READING.unpack(data.payload)
        day, mm = str(EPOCH + timedelta(days)), tenths / 10
        node.push("rain", mm)
        place = {"id": event.id, "seq": event.seq, "era": event.era}
        entry = place | {"gauge": data.sender, "day": day, "mm": mm}
        with log.open("a") as file:
            print(json.dumps(entry), file=file)
        yield entry


def main() -> None:
    parser = argparse.ArgumentParser(description="Report rainfall over the mesh, or collect it.")
    parser.add_argument("node", help="a URL, or a node's home")
    jobs = parser.add_subparsers(dest="job", required=True)
    reporting = jobs.add_parser("report")
    reporting.add_argument("to")
    reporting.add_argument("day", type=date.fromisoformat)
    reporting.add_argument("mm", type=float)
    jobs.add_parser("collect").add_argument("log", type=Path)
    args = parser.parse_args()
    node = Client(args.node, os.environ.get("WAYPOST_TOKEN"))
    try:
        node.hello()
        if args.job == "report":
            print(report(node, args.to, args.day, args.mm))
            return
        for entry in collect(node, args.log):
            print(json.dumps(entry), flush=True)
    except (Refusal, struct.error) as error:
        sys.exit(f"rain_gauges: {error}")


if __name__ == "__main__":
    main()
