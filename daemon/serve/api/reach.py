"""Who may call each operation. One that is not named here is for the owner's socket alone.

Before listing an operation, think of a cookie read off plain HTTP. Nothing that names a file or a
command on the host, or that makes a secret, belongs here.
"""

from enum import StrEnum


class Reach(StrEnum):
    ANYONE = "anyone"
    """Any token or device. The handler takes `caller`, and keeps to what is that caller's."""
    ALLOWED = "allowed"
    """One that holds a grant of the operation's own name."""
    OWNER = "owner"
    """One that acts as the owner, such as the owner's phone."""
    SOCKET = "socket"


_LISTED = {
    Reach.ANYONE: """
        hello rpc.discover events.read
        step.run step.wait mail.outbox trace mcp.offers
        artifact.list artifact.get
        session.agents session.open session.list session.show session.delete
        session.history session.turn session.read
        conversation.list conversation.read
    """,
    Reach.ALLOWED: """
        status budget budget.history link.airtime clock.show clock.set
        mail.inbox contact.card contact.list group.list emergency.list
        agent.ask action.list
        sensor.list sensor.read sensor.history sensor.push data.inbox
        app.list app.view app.press
    """,
    Reach.OWNER: """
        mail.quote mail.routes relay.set
        contact.add contact.rename contact.remove contact.accept contact.decline contact.revoke
        contact.policy contact.link contact.read group.change
        step.held step.approve step.deny step.undo step.resolve
        job.list job.show job.pause job.resume job.cancel job.edit agent.tools model.show
        app.library app.review app.install app.remove app.preview
        app.rollback app.history app.notify app.import app.export app.source
        app.share app.resend app.offers app.decline
        app.inputs app.titles app.convert app.draft
        grant.list grant.give grant.revoke grant.explain limit.list limit.set authority.halt
        agent.list agent.show agent.run run.start run.show run.list
        instance.list instance.show instance.files instance.search instance.lineage wake.list
        token.list token.revoke
        guest.list guest.radios guest.add guest.remove guest.block chat.read team.status
        notify.status notify.ack
        mesh.show mesh.carriers mesh.frames record.search record.show
        conversation.delete
    """,
}

REACHES = {name: reach for reach, names in _LISTED.items() for name in names.split()}


def reach_of(operation: str) -> Reach:
    return REACHES.get(operation, Reach.SOCKET)
