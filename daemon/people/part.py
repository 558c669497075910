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
)
