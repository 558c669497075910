import pytest

from waypost.tools.radios.packets import PUBLIC


async def test_it_reports_delivery_hops_and_the_airtime_that_the_radio_really_spent(stage):
    ana, ben = await stage.team("Ana", "Ben")
    await stage.radios.start("between", channels=(PUBLIC,))
    stage.radios.connect("Ana", "between")
    stage.radios.connect("between", "Ben")
    report = await ana.json("drill", "live", "ben", "--count", "2")
    assert (report["sent"], report["delivered"]) == (2, 2)
    assert [message["hops"] for message in report["messages"]] == [1, 1]
    assert [text[:8] for text in await ben.texts()] == ["TEST 1/2", "TEST 2/2"]
    number = stage.radios["Ana"].number
    on_air_s = sum(each.airtime_s for each in stage.radios.log if each.packet.relayer == number)
    assert report["airtime_s"] == pytest.approx(on_air_s, rel=0.01)


async def test_it_says_why_nothing_came_back(stage):
    ana, _ = await stage.team("Ana", "Ben")
    report = await ana.json("drill", "live", "Ben", "--count", "1", "--wait", "1s")
    assert (report["delivered"], report["latency_p50_s"]) == (0, None)
    assert "Ben" in report["messages"][0]["reason"]
