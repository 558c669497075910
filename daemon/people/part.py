from ..kernel.keeping import NO_STEP, Expiry, Salvage
from ..kernel.part import Part
from .guests.mailbox import MAILBOX
from .guests.rights import strangers_grant
from .guests.roster import ROSTER
from .team.admission import ADMISSIONS
from .team.coordinator import COPIES
from .team.team import MEMBERSHIP

PART = Part(
    service="People",
    views=[MEMBERSHIP, COPIES, ADMISSIONS, ROSTER, MAILBOX],
    first_grants=lambda: [strangers_grant()],
    expiry=Expiry(
        needed=["SELECT id FROM guest_mail WHERE ending ISNULL", "SELECT step FROM team_copies"]
    ),
    salvage=Salvage(orphans={"team_copies": f"step {NO_STEP}"}, content=["guest_mail"]),
    sentences={
        "team.invited": "a code was made, by which others can join the team",
        "team.code_ended": "the code {reason}",
        "team.knocked": "it is this hub's request to join a team",
        "team.changed": "the team's roster changed",
        "team.sent": "the roster was sent to {to}",
        "team.admitted": "{to} joined by it",
        "guest_mail.held": "kept for {guest}, to go when their radio is heard",
        "guest_mail.shared": "copies for {guest} were sealed for the team's other hubs",
        "guest_mail.ended": "the letter for {guest} was {ending}",
        "guest_mail.for_owner": "it went into this hub's inbox",
        "guest_mail.told": "word of that was kept for the guest who sent it",
        "guest.set": "the list of guests changed",
        "link.notice": "the radio had something to tell",
        "chat.heard": "a direct message came from a stock radio",
    },
)
