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


PART = Part(service="Apps", views=[APPS, SHELVES], is_optional=True, connect=_connect)
