from itertools import pairwise

import pytest

from waypost.daemon.mail.service import Mail
from waypost.daemon.people.guests.pages import pages
from waypost.daemon.people.service import People
from waypost.providers.contract.texts import TextAnswer, TextAnswered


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
            lambda core, to=each.radio: core[People].guests.texts.send(
                to, "word " * 100, "owner", fates.append
            )
        )
    world.run(120)
    assert ana.texts == ben.texts == pages("word " * 100)
    assert [fate.acknowledged for fate in fates] == [True, True]
    assert min(b[0] - a[0] for a, b in pairwise(world.texts)) > 2
    spent_s = sum(sent.airtime_s for *_, sent in world.texts)
    assert hub.core[Mail].airtime.balance("owner").used == pytest.approx(spent_s)
    assert hub.core.wake_at() is None


@pytest.mark.parametrize("is_back", [True, False])
def test_a_page_that_only_a_neighbour_heard_is_sent_once_more(world, is_back):
    hub, fates, ana = world.node("hub"), [], world.handset("ana")
    hub.do(lambda core: core[People].guests.texts.send(ana.radio, "hello", "owner", fates.append))
    for tries in 1, 2:
        while len(world.texts) < tries and not fates:
            world.run(1)
        hub.hear(TextAnswered(world.texts[-1][2].text.id, TextAnswer.REPEATED))
        ana.near = [hub] * is_back
    world.run(600)
    assert (len(world.texts), ana.texts) == (2, ["hello"] * is_back)
    assert [fate.acknowledged for fate in fates] == [is_back]


@pytest.mark.parametrize(("strangers", "texts", "tries"), [(False, 1, 3), (True, 2, 2)])
def test_an_unanswered_text_is_charged_for_the_radios_retries(world, texts, tries):
    """A stranger's repeat ends the radio's own tries, so the hub makes the second."""
    hub, fates, absent = world.node("hub"), [], world.handset("ana")
    hub.do(
        lambda core: core[People].guests.texts.send(absent.radio, "hello", "owner", fates.append)
    )
    world.run(300)
    (_, _, sent), [fate] = world.texts[0], fates
    assert (len(world.texts), fate.acknowledged, fate.aired) == (texts, False, True)
    assert hub.core[Mail].airtime.balance("owner").used == pytest.approx(tries * sent.airtime_s)


def test_the_radio_refuses_texts_that_come_too_fast_and_they_still_arrive(world):
    hub = world.node("hub")
    ana = world.handset("ana", hub)
    hub.do(lambda core: core[People].guests.texts.send(ana.radio, "one", "owner"))
    world.run(0)
    hub.power_cut()  # It forgets when it last sent, and the radio does not.
    hub.do(lambda core: core[People].guests.texts.send(ana.radio, "two", "owner"))
    world.run(30)
    assert [sent.text.text for *_, sent in world.texts] == ["one", "two", "two"]
    assert ana.texts == ["one", "two"]
    assert len({sent.text.id for *_, sent in world.texts}) == 3
