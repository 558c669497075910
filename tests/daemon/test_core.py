from waypost.daemon.kernel.executor.order import _NAMED


def test_actions_keep_their_order_whichever_part_starts_first(world):
    ana = world.node("Ana")
    assert not ana.core.has_started("agent")
    ana.core.start("peers")
    assert ana.core.executor.catalogue.names() == _NAMED.split()
