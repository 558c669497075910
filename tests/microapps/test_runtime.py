from dataclasses import replace

import pytest

from tests.microapps.helpers import bundled, parse, sandbox, texts
from waypost.microapps import (
    Arrived,
    Clock,
    Import,
    Mail,
    Person,
    Reading,
    Sandbox,
    Submit,
    Tick,
    keyword,
    migrate,
)
from waypost.microapps.engine.work import apply
from waypost.microapps.fixtures import NOON
from waypost.providers.contract.errors import Refusal

HOUR = 3600
ANA = Person("Ana", guest=True)


def test_a_steady_sensor_gives_one_alert_one_all_clear_and_then_a_stale_card():
    box = bundled("threshold-alarm", sensor="gate", below="", equals="open")
    feed = [box.read("reading", {"value": v}) for v in ["closed", *["open"] * 20, "closed"]]
    assert texts(*feed) == ["Alarm: gate is open", "All clear: gate is closed"]
    assert texts(*box.wait(100 * HOUR)) == ["gate has fallen silent."]
    assert [node.state for node in box.view().nodes() if node.type == "metric"] == ["stale"]
    assert box.wake_at is None


def test_losing_the_provider_is_no_all_clear():
    box = bundled("threshold-alarm")
    box.read("reading", {"value": "5"})
    readings = box.data.readings
    for lost in ({}, {"reading": Reading(state="error")}, {"reading": Reading([{}])}, readings):
        box.data = replace(box.data, readings=lost)
        assert texts(box.run(Tick())) == []


def test_it_wakes_only_when_someone_falls_due():
    box = bundled("check-in")
    assert box.run(Tick()).wake_at is None
    box.run(Submit("ok"), ANA)
    box.wait(HOUR)
    assert box.run(Submit("ok"), Person("Ben")).wake_at == NOON.now + 2 * HOUR
    assert [texts(each)[0][:14] for each in box.wait(999 * HOUR)] == [
        "Ana is overdue",
        "Ben is overdue",
    ]


def test_a_rule_keeps_what_the_release_remembered_as_a_list_of_ids():
    box = bundled("check-in")
    box.run(Submit("ok"), ANA)
    box.wait(3 * HOUR)
    box.data = replace(box.data, memory={key: [*ids] for key, ids in box.data.memory.items()})
    assert texts(box.run(Tick())) == []
    assert texts(box.run(Submit("ok"), ANA)) == ["Ana has checked in."]


def test_a_record_from_another_node_sets_off_the_rules_for_new_records():
    here, there = bundled("ics-213"), bundled("ics-213")
    values = {"number": "1", "to": "EOC", "from": "A", "subject": "Cots", "message": "40"}
    (change,) = there.run(Submit("send", values)).changes
    here.data = replace(here.data, records={"messages": apply([], [change], 10)})
    outcome = here.run(Arrived("messages", change.id))
    assert (texts(outcome), outcome.changes) == (["Message 1 to EOC: Cots"], [])


def test_schedules_keep_local_time_skip_missed_turns_and_survive_a_clock_set_back():
    box = sandbox("""
        rules:
          - {daily: 7:30 am, do: {run: notify, with: {text: daily}}}
          - {every: 30h, do: {run: notify, with: {text: every}}}
    """)
    assert texts(*box.wait(45 * HOUR)) == ["daily", "every", "daily"]
    box.data = replace(box.data, clock=Clock(NOON.now + 2400 * HOUR, utc_offset_s=-5 * HOUR))
    assert texts(box.run(Tick())) == ["daily", "every"]
    assert box.wake_at == NOON.now + 2400.5 * HOUR
    box.data = replace(box.data, clock=Clock(0))
    assert (texts(box.run(Tick())), box.wake_at) == ([], 7.5 * HOUR)


def test_mail_and_changes_start_rules():
    box = sandbox("""
        state: {level: number?}
        rules:
          - {message: full, do: {set: {level: 100}}}
          - {message: empty, do: {set: {level: 0}}}
          - {changed: level, do: {run: notify, with: {text: $was to $level}}}
    """)
    said = ["FULL!", "Empty now", "fully booked", "empty"]
    assert texts(*(box.run(Mail(text)) for text in said)) == ["100 to 0"]


def test_rules_that_feed_each_other_stop_and_wake_seldom():
    box = sandbox("""
        state: {n: {type: number, default: 0}, due: {type: time, default: 2020-01-01}}
        rules:
          - {changed: n, do: {set: {n: "${n + 1}"}}}
          - {when: past(due), do: {set: {due: "${now + 1s}", n: "${n + 1}"}}}
    """)
    assert len(box.wait(600)) == 10


def test_too_much_work_is_refused_and_spares_the_rest_of_the_view():
    box = sandbox("""
        records: {t: {fields: {n: number}}}
        view:
          - metric: sum(t, sum(t, sum(t, n)))
          - metric: count(t)
    """)
    box.run(Import("t", [{"n": 1.0}] * 1000))
    assert [(n.state, n.text) for n in box.view().nodes()] == [("error", ""), ("ready", "1000")]


def test_an_update_takes_the_forms_value_and_only_changed_fields_travel():
    box = sandbox("""
        records: {t: {key: item, keep: 2, fields: {item: text, note: text?}}}
        forms:
          add: {adds: t}
          edit:
            fields: {item: text, note: text}
            do: {update: t, where: item == it.item, with: {note: $note}}
    """)
    for item in ["a", "b", "B", "c"]:
        box.run(Submit("add", {"item": item, "note": "old"}))
    (change,) = box.run(Submit("edit", {"Item": "b", "note": "new"})).changes
    assert (change.id, change.values) == ("b", {"note": "new"})
    assert [row["id"] for row in box.data.records["t"]] == ["c", "b"]


@pytest.mark.parametrize(
    ("text", "submit"),
    [
        ("OK!", Submit("ok")),
        ("Ok, at the ford; all well", Submit("ok", {"note": "at the ford; all well"})),
        ("NEED  HELP now", Submit("help", {"note": "now"})),
        ("okay", None),
        ("is it ok", None),
        ("", None),
    ],
)
def test_keywords(text, submit):
    assert keyword(bundled("check-in").app, text) == submit


@pytest.mark.parametrize("written", ["Mayday!", "mayday !", "mayday."])
def test_a_keyword_that_ends_in_a_stop_is_heard_with_or_without_it(written):
    app = sandbox(f"forms: {{call: {{keywords: '{written}', guests: yes, do: {{reply: ok}}}}}}").app
    assert keyword(app, "mayday") == keyword(app, "MAYDAY!") == Submit("call")


def test_a_keyword_may_have_any_number_of_words():
    app = sandbox("""
        forms:
          coming: {keywords: I am on my way, guests: yes, fields: {note: text?}, do: {reply: $note}}
    """).app
    assert keyword(app, "I am on my way!") == Submit("coming")
    assert keyword(app, "i am on my way with rope") == Submit("coming", {"note": "with rope"})


@pytest.mark.parametrize(
    ("values", "why"),
    [
        ({"item": "a"}, "the field quantity is missing"),
        ({"item": "a", "quantity": "lots"}, "quantity: 'lots' is not a number"),
        ({"item": "a", "quantty": "1"}, "did you mean 'quantity'"),
        ({"item": "a" * 2001, "quantity": "1"}, "over 2000 characters"),
    ],
)
def test_a_form_says_what_is_wrong(values, why):
    with pytest.raises(Refusal, match=why):
        bundled("inventory").run(Submit("stock", values))


@pytest.mark.parametrize("state", ["stale", "denied", "loading", "partial", "error"])
def test_a_component_takes_the_state_of_its_source_and_others_stay_readable(state):
    box = bundled("node-health").fill()
    charge = replace(box.data.readings["charge"], state=state)
    box.data = replace(box.data, readings={**box.data.readings, "charge": charge})
    battery, heat, _ = box.view().children
    assert (battery.state, heat.state, heat.text) == (state, "ready", "47 °C")
    assert battery.notice in battery.fallback()[0]


OLD = "name: a\nrecords: {stock: {fields: {item: text, qty: text}}}\nforms: {add: {adds: stock}}"


def migrated(new, qty="007"):
    box = Sandbox(parse(OLD))
    box.run(Submit("add", {"item": "Cots", "qty": qty}))
    return migrate(box.app, parse(f"name: a\nversion: 3\n{new}"), {}, box.data.records)[1]


def test_migrations_rename_convert_and_fill_across_versions():
    (row,) = migrated("""
records:
  store: {key: item, fields: {item: text, count: number, unit: {default: each}}}
migrations:
  2: {rename: {stock: store, stock.qty: amount}}
  3: {rename: {store.amount: count}}
""")["store"]
    assert (row["id"], row["count"], row["unit"], row["by"]) == ("cots", 7, "each", "Me")


def test_a_migration_loses_only_what_it_names():
    smaller = "records: {stock: {fields: {item: text}}}"
    with pytest.raises(Refusal, match=r"stock\.qty would be lost"):
        migrated(smaller)
    with pytest.raises(Refusal, match="'some' is not a number"):
        migrated("records: {stock: {fields: {item: text, qty: number}}}", qty="some")
    assert "qty" not in migrated(smaller + "\nmigrations: {2: {drop: stock.qty}}")["stock"][0]
