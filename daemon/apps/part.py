from typing import TYPE_CHECKING

from ...mesh import Content
from ..core import Core
from ..kernel.part import Part
from ..mail.service import Mail
from .views import APPS, SHELVES

if TYPE_CHECKING:
    from .service import Apps


def _connect(core: Core) -> None:
    core[Mail].post.receive(Content.RECORD, lambda fact, event: _apps(core).receive(fact, event))


def _apps(core: Core) -> "Apps":
    from .service import Apps

    return core[Apps]


PART = Part(
    service="Apps",
    views=[APPS, SHELVES],
    is_optional=True,
    connect=_connect,
    sentences={
        "app.validated": "version {version} of the app is well formed",
        "app.policy_checked": (
            "it uses nothing that is closed to apps, and no revoked key signed it"
        ),
        "app.bound": "each action and query that it names has a provider",
        "app.previewed": "it was drawn on its sample data",
        "app.reviewed": "the owner accepted its authority",
        "app.installed": "the app {name} was installed",
        "app.upgraded": "the app {name} was upgraded to version {version}",
        "app.rolled_back": "the app {name} went back to version {version}",
        "app.migration_failed": "its data would not fit version {version}, so nothing was changed",
        "app.granted": "it was granted what the review showed",
        "app.removed": "the app {name} was removed",
        "app.ran": "the app ran ({on})",
        "app.stored": "an app's data was stored",
        "app.moved": "many of an app's records were replaced at once",
        "app.exported": "{rows} records of {records} were exported",
        "app.resent": "its shared records were queued again",
        "app.offered": "an app was offered, and waits for review",
        "app.accepted": "the offer was taken up",
        "app.declined": "the offer was declined",
    },
)
