import csv
import io
from itertools import combinations
from pathlib import Path

HOUR_S = 3600
DAY_S = 24 * HOUR_S


def install(node, name, source=None, **inputs):
    return node.call("app.install", name=name, source=source, inputs=inputs)


def released(name):
    """A bundled app as version 0.1.0 had it."""
    return (Path(__file__).parent / "released" / f"{name}.yaml").read_text("utf-8")


def accept(node, **inputs):
    """Reviews and installs the one app that is on offer."""
    [offer] = node.call("app.offers")
    review = node.call("app.review", name=offer["id"], inputs=inputs)
    return node.call("app.install", name=offer["id"], inputs=inputs, hash=review["hash"])


def press(node, name, button, /, **values):
    return node.call("app.press", name=name, button=button, values=values)


def rows(node, name, records=None):
    text = node.call("app.export", name=name, records=records)
    return list(csv.DictReader(io.StringIO(text, newline="")))


def column(node, name, field, records=None):
    return [row[field] for row in rows(node, name, records)]


def alerts(node):
    return [letter["text"] for letter in node.call("mail.inbox") if letter["kind"] == "alert"]


def problems(node):
    return [problem for app in node.call("app.list") for problem in app["problems"]]


def app_grants(node):
    return [grant for grant in node.call("grant.list") if "app:" in grant["actor"]]


def gather(*nodes):
    for one, other in combinations(nodes, 2):
        one.world.meet(one, other)


def form_group(*nodes):
    """Each calls the others `crew`."""
    for node in nodes:
        others = [other.config.name for other in nodes if other is not node]
        node.call("group.change", name="crew", add=others)
