from ..kernel.authority.reserved import SOS
from ..kernel.keeping import NO_STEP, Expiry, Salvage, sql_list
from ..kernel.part import Part
from .emergency.actions import Acknowledge, CallForHelp, StandDown
from .emergency.signals import SIGNALS, WITHOUT_A_CALL
from .notify.alerts import ALERTS
from .notify.outages import OUTAGES
from .notify.owner_radio import OWNER_RADIO

PART = Part(
    service="Alerting",
    views=[SIGNALS, ALERTS, OUTAGES, OWNER_RADIO],
    expiry=Expiry(
        activity=[WITHOUT_A_CALL],
        mail_steps=[
            f"action IN {sql_list([CallForHelp.name, Acknowledge.name, StandDown.name, SOS])}"
        ],
    ),
    salvage=Salvage(
        orphans={
            "alerts": f"""about LIKE 'step:%' AND substr(about, 6) {NO_STEP}
                OR rank = 'call' AND about NOT IN (SELECT id FROM emergency_signals)
                OR EXISTS (SELECT 1 FROM json_each('["' || replace(steps, ' ', '","') || '"]')
                    WHERE value != '' AND value {NO_STEP})"""
        },
        content=["alerts", "emergency_signals"],
    ),
    sentences={
        "emergency.signal": "noted among the calls for help",
        "alert.raised": "an alert was raised",
        "alert.shown": "the alert went to each way of reaching you",
        "alert.ended": "the alert ended: {reason}",
        "alert.radio_chosen": "the radio for alerts was changed",
        "link.lost": "{link} has been out for a while",
        "link.regained": "{link} is up again",
    },
)
