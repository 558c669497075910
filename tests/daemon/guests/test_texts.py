from itertools import pairwise

import pytest

from waypost.daemon.guests.pages import pages
from waypost.providers.contract.texts import Answer, TextAnswered


@pytest.mark.parametrize("character", ["ж", "😀", "👩🏽‍🚒", "🇳🇴", "e\u0301", "x"])
def test_pages_fit_and_are_cut_between_characters(character):
    parts = pages("a" + character * 250)
    assert max(len(part.encode()) for part in parts) <= 200
    bodies = [part.rpartition(" ")[0] for part in parts]
    assert "".join(bodies) == "a" + character * 250
    assert {body.removeprefix("a").replace(character, "") for body in bodies} == {""}


def test_pages_are_paced_charged_and_acknowledged(world):
    hub, fates = world.node("hub"), []
    ana, ben = world.handset("ana", hub), world.handset("ben", hub)
    for each in (ana, ben):
        hub.do(
            lambda core, to=each.radio: core.texts.send(to, "word " * 100, "owner", fates.append)
        )
    world.run(120)
    assert ana.texts == ben.texts == pages("word " * 100)
    assert [fate.acknowledged for fate in fates] == [True, True]
    assert min(b[0] - a[0] for a, b in pairwise(world.texts)) > 2
    spent_s = sum(sent.airtime_s for *_, sent in world.texts)
    assert hub.core.airtime.balance("owner").used == pytest.approx(spent_s)
    assert hub.core.wake_at() is None


def test_an_unanswered_text_is_charged_for_the_radios_retries(world):
    hub, fates, absent = world.node("hub"), [], world.handset("ana")
    hub.do(lambda core: core.texts.send(absent.radio, "hello", "owner", fates.append))
    world.run(300)
    [(_, _, sent)], [fate] = world.texts, fates
    assert (fate.acknowledged, fate.aired) == (False, True)
    assert hub.core.airtime.balance("owner").used == pytest.approx(3 * sent.airtime_s)


def test_a_text_that_the_radio_did_not_take_is_tried_again_with_a_new_id(world):
    hub, ana = world.node("hub"), world.handset("ana")
    hub.do(lambda core: core.texts.send(ana.radio, "hello", "owner"))
    world.run(0)
    hub.hear(TextAnswered(world.texts[0][2].text.id, Answer.NOT_TAKEN))
    ana.visit(hub)
    world.run(10)
    assert ana.texts == ["hello"]
    assert len({sent.text.id for *_, sent in world.texts}) == 2
