from waypost.daemon.kernel.executor.order import _NAMED


def test_actions_keep_their_order_whichever_part_starts_first(world):
    ana = world.node("Ana")
    assert not ana.core.has_started("agent")
    ana.core.start("peers")
    assert ana.core.executor.catalogue.names() == _NAMED.split()


def test_a_turn_leaves_an_empty_view_alone_until_it_has_a_row(world):
    def reads_reminders():
        statements = []
        ana.core.record._sql.set_trace_callback(statements.append)
        ana.do(lambda core: None)
        return any("FROM reminders" in each for each in statements)

    ana = world.node("Ana")
    assert not reads_reminders()
    ana.act("reminder.create", text="feed goats", when="in 1 hour")
    assert reads_reminders()
    world.run(3700)
    assert ana.texts() == ["feed goats"]
    assert not reads_reminders()
