"""Operations that only the console uses."""

from typing import Annotated

from pydantic import Field

from ....mesh import Card, CardError, comparison_code, facts
from ....providers.contract.errors import Refusal
from ...apps.library import library
from ...apps.service import Apps
from ...core import Core
from ...kernel.record import Event
from ...kernel.words.addresses import Address
from ...mail.operations.contacts import card as own_card
from ...mail.service import Mail
from ...mail.stored_facts import event_kind
from ..api.table import Json, operation

_RECENT_EVENTS = 5000


@operation("contact.link", offline=True)
def link(core: Core, console: Annotated[str, Field(max_length=200)]) -> Json:
    """This node's card as a link into another's console at that address, and as a QR picture."""
    import segno

    scheme = "https" if console.strip().lower().startswith("https:") else "http"
    address = Address.parse(console.split("//")[-1].split("/")[0])
    card = own_card(core)
    # In the fragment, which a browser sends to no server.
    url = f"{scheme}://{address}/console/#/add/{card['card']}"
    return card | {"url": url, "qr": segno.make_qr(url).svg_data_uri(light="#fff")}


@operation("contact.read", offline=True)
def read(core: Core, card: str) -> Json:
    """The name that a card claims, and the code to compare. Nothing is trusted by this."""
    try:
        parsed = Card.parse(card)
    except CardError as error:
        raise Refusal("invalid_card", str(error)) from None
    return {"name": parsed.name, "code": comparison_code(parsed.key, core.identity.key)}


@operation("mesh.carriers", offline=True)
def carriers(core: Core) -> list[Json]:
    """Which relay lately took this node's mail for whom, latest first."""
    rows = core.record.rows(
        "SELECT * FROM events WHERE seq > ? AND kind = ? ORDER BY seq",
        core.record.length - _RECENT_EVENTS,
        event_kind(facts.HandedOver),
    )
    latest = {(each.data["relay"], each.data["to"]): each.at for each in map(Event.from_row, rows)}
    label = core[Mail].book.contacts.label
    return [
        {"relay": label(relay), "to": label(to), "age_s": core.clock.now() - at}
        for (relay, to), at in sorted(latest.items(), key=lambda item: -item[1])
    ]


@operation("app.inputs", offline=True)
def inputs(core: Core, name: str) -> dict[str, str]:
    """An installed app's inputs, as they would be typed."""
    return core[Apps].reviewer.typed_inputs(core[Apps].get(name))


@operation("app.titles", offline=True)
def titles(core: Core) -> list[Json]:
    """The name, title and description of each bundled app. Unlike `app.library`, it is quick."""
    import yaml

    heads = (yaml.safe_load(source.partition("\n\n")[0]) for source in library().values())
    return [{key: head[key] for key in ("name", "title", "description")} for head in heads]
