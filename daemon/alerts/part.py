from ..kernel.part import Part
from .emergency.signals import SIGNALS
from .notify.alerts import ALERTS
from .notify.outages import OUTAGES
from .notify.owner_radio import OWNER_RADIO

PART = Part(service="Alerting", views=[SIGNALS, ALERTS, OUTAGES, OWNER_RADIO])
