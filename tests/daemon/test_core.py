from waypost.daemon.kernel.authority import OWNER
from waypost.daemon.kernel.executor.order import _NAMED
from waypost.daemon.kernel.part import Chore, Stage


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


def test_mail_that_is_sent_late_in_a_turn_is_on_disk_when_the_turn_ends(world):
    """As an app's rule or an alert sends it, after the turn's frames were taken."""
    ana, ben = world.team("Ana", "Ben")

    def send():
        ana.core.executor.submit(OWNER, "message.send", {"to": "Ben", "text": "frost"})

    ana.core._chores[Stage.REPORT].append(Chore(Stage.REPORT, send))
    ana.do(lambda core: None)
    ana.power_cut()
    world.meet(ana, ben, for_s=120)
    assert ben.texts() == ["frost"]


def test_changing_and_revoking_a_token_does_not_start_the_agent(ana):
    ana.call("token.new", name="tablet", allow=["owner"])
    ana.call("token.allow", name="tablet", allow=["mail.inbox", "sensor.read", "message.send"])
    ana.call("token.revoke", name="tablet")
    assert not ana.core.has_started("agent")


def test_listing_grants_starts_no_optional_part(world):
    ana = world.node("Ana")
    assert ana.call("grant.list")
    assert not any(map(ana.core.has_started, ["apps", "agent", "peers"]))
