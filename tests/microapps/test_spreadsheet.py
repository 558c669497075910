import csv
import io

import pytest

from tests.microapps.helpers import bundled, sandbox
from waypost.microapps import Submit, export_csv, import_csv
from waypost.microapps.fixtures import NOON
from waypost.microapps.surfaces.text import plain
from waypost.providers.contract.errors import Refusal

SIGNED = """
records: {supplies: {key: item, fields: {item: text, quantity: number}}}
forms: {stock: {adds: supplies}}
"""


def imported(text, box=None):
    box = box or bundled("inventory")
    return box.run(import_csv(box.app, "supplies", text, NOON))


@pytest.mark.parametrize(
    "text",
    [
        "item,quantity\nCafé,1200.5\n007,0\n",
        '\ufeffStores, July\r\n\r\n"Item", QUANTITY ,\r\nCafé,"1,200.5",\r\n,,\r\n007,0\r\n',
        "sep=;\nQuantity;Item\n1.200,5;Café\nQuantity;Item\n0;007",
        "item\tquantity\rCafé \t 1200.5\r007\t0\rTotal:\t1200.5",
    ],
)
def test_files_as_people_save_them(text):
    rows = [(change.values["item"], change.values["quantity"]) for change in imported(text).changes]
    assert rows == [("Café", 1200.5), ("007", 0)]


@pytest.mark.parametrize(
    ("separator", "cells", "numbers"),
    [
        (",", ['"1,500"', '"2,340.75"'], [1500, 2340.75]),
        (",", ['"1,500"', '"1,000,000"'], [1500, 1e6]),
        (",", ["1.500", "2"], [1.5, 2]),
        (";", ["1.500", "1,500", "12,5"], [1500, 1.5, 12.5]),
        ("\t", ["1.500", "12,5"], [1500, 12.5]),
        ("\t", ["1.500", "1.000.000"], [1500, 1e6]),
        (";", ["(1.500)", "3,5-"], [-1500, -3.5]),
    ],
)
def test_a_column_shows_how_its_numbers_are_written(separator, cells, numbers):
    lines = [("item", "quantity"), *((f"i{n}", cell) for n, cell in enumerate(cells))]
    outcome = imported("\n".join(map(separator.join, lines)), sandbox(SIGNED))
    assert [change.values["quantity"] for change in outcome.changes] == numbers


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("Water,3", "no row names the columns"),
        ("item\nWater", "line 1: there is no column 'quantity'"),
        ("item,quantity\nA,1\nB,lots", "line 3: quantity: 'lots' is not a number"),
        ("item,quantity\nA,", "line 2: quantity is empty"),
        ("item;quantity\nA;1.200", "line 2: quantity: '1.200' can be read two ways"),
        ("item|quantity\nA|1.200\nB|1.5\nC|1,5", "line 2: .* can be read two ways"),
        ("item,quantity\nA,1,200", "line 2: column 3 .* would be lost"),
        ("item,quantity\nA,1\na,2", "line 3: it has the same item as line 2"),
        ('item,quantity\n"A,1\nB,2', "check its quotes"),
    ],
)
def test_an_unclear_file_says_why(text, why):
    with pytest.raises(Refusal, match=why):
        imported(text)


def test_a_column_with_no_field_is_left_out_by_name():
    event = import_csv(bundled("inventory").app, "supplies", "item,Colour,quantity\nA,red,1", NOON)
    assert (event.rows, event.left_out) == ([{"item": "A", "quantity": 1}], ["Colour"])


@pytest.mark.parametrize(
    "dates",
    [
        ("16/07/2026 14:30", "05/08/2026 00:05"),
        ("7/16/2026 2:30 PM", "8/5/2026 12:05:00 am"),
        ("16.07.2026 14:30", "5.8.2026 0:05"),
        ("16-Jul-2026 14:30", '"August 5, 2026 00:05"'),
    ],
)
def test_dates_as_spreadsheets_spell_them(dates):
    box = sandbox("records: {log: {fields: {time: time}}}")
    box.run(import_csv(box.app, "log", "\n".join(["time", *dates]), NOON))
    lines = export_csv(box.app, "log", box.data.records["log"], NOON).splitlines()
    assert [line[:16] for line in lines[1:]] == ["2026-07-16 14:30", "2026-08-05 00:05"]
    with pytest.raises(Refusal, match=r"line 2: .* no clear time"):
        import_csv(box.app, "log", "time\n05/08/2026 00:05", NOON)


def test_importing_again_changes_only_what_differs():
    box = bundled("inventory").fill()
    (change,) = imported("item,quantity\nWater,120\nDiesel,50", box).changes
    assert (change.id, change.values) == ("diesel", {"quantity": 50})


def test_formulas_leave_as_text_and_come_back_as_they_were():
    box, items = sandbox(SIGNED), ["=1+1", "@a", "-x", "'+y", "'z", 'a "b", c']
    for item in items:
        box.run(Submit("stock", {"item": item, "quantity": "-1"}))
    text = export_csv(box.app, "supplies", box.data.records["supplies"], NOON)
    rows = list(csv.DictReader(io.StringIO(text)))
    assert not any(row["item"][0] in "=+-@" or row["quantity"] != "-1" for row in rows)
    assert [change.values["item"] for change in imported(text, sandbox(SIGNED)).changes] == items


def test_a_form_its_view_and_its_export_agree():
    box = bundled("ics-213")
    typed = {"number": "007", "to": "NO", "from": "12:30", "subject": "0", "incident": ""}
    typed["message"] = "Two\nlines"
    box.run(Submit("send", typed))
    text = export_csv(box.app, "messages", box.data.records["messages"], NOON)
    (row,) = csv.DictReader(io.StringIO(text))
    assert {key: row[key] for key in typed} == typed
    assert "007 | 2026-07-16 12:00 | 12:30 | NO | 0 | Two lines" in plain(box.view())
