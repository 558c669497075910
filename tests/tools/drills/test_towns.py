"""Four of the benchmark's silent towns, which are quick, on seeds that it does not report."""

from statistics import fmean

import pytest

from waypost.tools.bench import town
from waypost.tools.drills.plan import Message
from waypost.tools.drills.towns import make_town

TOWNS = [make_town(seed) for seed in range(100, 104)]
TEXTS = ["Nothing found along the stream. Moving on to the ridge, battery at half."]


def measured(row, firmware, towns=TOWNS):
    return {each.name: each for each in row(town.Setting(towns, TEXTS, firmware, chatter_s=0))}


@pytest.mark.parametrize("seed", range(3))
def test_a_town_has_hubs_one_and_two_repeaters_apart_among_stock_radios(seed):
    place = make_town(seed)
    plan = place.plan([], 60)
    radios = len(plan.nodes) + len(plan.stock_radios)
    assert place == make_town(seed) != make_town(seed + 1)
    assert len(plan.nodes) == 5 and 50 <= radios <= 150
    assert 2 * len(place.links) == 14 * radios
    assert place.pairs(1) and place.pairs(2)


def test_mail_across_a_town_costs_less_than_stock_and_across_one_repeater_half():
    figures = measured(town.across_repeaters, "2.7")
    assert [each.name for each in figures.values() if each.met is False] == []
    assert figures["across one repeater, against stock"].value < 0.5


@pytest.mark.parametrize("firmware", ["2.7", "2.8"])
def test_a_week_of_mail_for_someone_absent_raises_no_storm(firmware):
    figures = measured(town.absent, firmware, TOWNS[1:3])
    assert 100 < fmean(each.value for each in figures.values()) < 400


def test_on_2_8_mail_across_one_repeater_raises_no_storm():
    place = TOWNS[0]
    mail = [Message(600 * turn, *place.pairs(1)[0], 3600, TEXTS[0]) for turn in range(5)]
    observer = town.Setting([place], TEXTS, "2.8", chatter_s=0).play(place, mail, 3600)
    assert len(observer.receipted_s) == 5
    assert observer.score(possible=5).transmissions < 5 * 60
