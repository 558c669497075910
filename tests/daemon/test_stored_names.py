"""Names that are on users' disks. If a rename fails here, keep the old name in what is stored."""

from dataclasses import fields, is_dataclass
from enum import IntEnum, StrEnum
from pkgutil import resolve_name

from pydantic import BaseModel

from waypost.daemon.mail.stored_facts import _STORED
from waypost.mesh import facts

# Each class that is written to disk, with its fields or members. Tuples are stored by position.
CLASSES = {
    "daemon.kernel.authority.grants:Actor": "principal via",
    "daemon.kernel.authority.grants:Grant": """
        actor action tier destinations fields providers starts_at expires_at limits id
    """,
    "daemon.kernel.authority.grants:Tier": """
        OBSERVE=0 PROPOSE=1 REVERSIBLE=2 CONFIRMED=3 AUTONOMOUS=4
    """,
    "daemon.kernel.authority.ledger:Limit": "amount per_s",
    "daemon.kernel.authority.rules:Request": """
        actor action provider reads_only reversible in_person destinations third_parties fields
        labels needs_owner cost job
    """,
    "daemon.kernel.authority.budgets:Resource": """
        actions cpu_s tokens wakes storage_bytes network_bytes sensor_reads money changes
    """,
    "daemon.kernel.authority.budgets:Cap": "memory_bytes relay_bytes hops lifetime_s held_steps",
    "daemon.kernel.authority.gaps:Loss": "nothing content past",
    "daemon.kernel.authority.switches:Switch": "halt shadow review",
    "daemon.kernel.callers.clients:Kind": "token device",
    "daemon.kernel.executor.errands:Task": "execute look_up compensate ask_owner",
    "daemon.kernel.executor.jobs:JobState": """
        queued thinking running paused undoing done failed cancelled proposed
    """,
    "daemon.kernel.executor.plans:Plan": "objective steps planner model is_unfinished labels",
    "daemon.kernel.executor.plans:PlannedStep": "action args id",
    "daemon.kernel.record.checkpoint:Checkpoint": """
        seq hash snapshot archived archived_hash kept parts
    """,
    "daemon.kernel.record.datings:Dating": "zero counted_s is_typed until",
    "daemon.sensors.definition:Sensor": """
        name source address topic where field kind unit scale offset every_s stale_after_s battery
    """,
    "daemon.sensors.definition:Battery": "chemistry cells capacity_wh",
    "daemon.sensors.definition:Source": "radio host file mqtt push",
    "daemon.sensors.definition:Kind": "number text position",
    "daemon.sensors.energy:Work": "model background relay mail emergency",
    "daemon.sensors.history:Sample": "serial at wall boot value",
    "daemon.mail.contacts:Standing": "trusted requested removed revoked",
    "daemon.mail.inbox:Letter": "kind text sender sequence written_at group author verified",
    "daemon.people.guests.chat:_Line": "channel author text at id subject",
    "daemon.people.guests.mailbox:GuestLetter": """
        id guest sort author text payer written_at expires_at origin may_share is_shared
    """,
    "daemon.people.guests.mailbox:Sort": "URGENT=0 MAIL=1 STRANGERS_MAIL=2 NOTICE=3",
    "daemon.people.guests.mailbox:Ending": "handed lapsed withdrawn",
    "daemon.people.guests.roster:Standing": "ENROLLED=0 REMOVED=1 BLOCKED=2",
    "daemon.people.team.admission:Invitation": "id door groups expires_at expires",
    "daemon.people.team.messages:Kind": "KNOCK=0 ROSTER=1 DISMISS=2 LEAVE=3 RESEND=4",
    "daemon.alerts.disk_watch:_Health": "disk.well disk.low disk.failed",
    "daemon.alerts.notify.alerts:Rank": "call stranger urgent ordinary",
    "daemon.agent.instances.instances:Instance": """
        id name principal package version skills model cap_bytes
    """,
    "daemon.agent.instances.lineage:Change": "subject name text by why step before",
    "daemon.agent.instances.lineage:Subject": "instruction skill procedure tool upgrade undo",
    "daemon.agent.instances.occasions:Schedule": "kind cron timezone missed",
    "daemon.agent.instances.occasions:NewMail": "kind senders",
    "daemon.agent.instances.occasions:SensorChange": "kind sensor above below equals by gap_s",
    "daemon.agent.instances.snapshots:_Index": """
        format name package version skills cap_bytes entries
    """,
    "daemon.agent.instances.snapshots:_Item": "kind name version labels time",
    "daemon.agent.instances.wakes:Order": "on text input tell",
    "daemon.agent.instances.workspace:Kind": "file note pin artifact value change checkpoint",
    "daemon.agent.planning.model_servers:ModelServer": "name url model key timeout_s",
    "daemon.agent.sessions.wire:Setup": "agent tools",
    "daemon.agent.sessions.wire:AgentConfig": "name tools options",
    "daemon.agent.sessions.wire:ServerTool": "name trust",
    "daemon.agent.sessions.wire:ToolSpec": "name description parameters title",
    "daemon.agent.sessions.wire:System": "content role",
    "daemon.agent.sessions.wire:User": "content role",
    "daemon.agent.sessions.wire:Assistant": "content role",
    "daemon.agent.sessions.wire:Result": "content role toolCallId",
    "daemon.agent.sessions.wire:Text": "type text",
    "daemon.agent.sessions.wire:Thinking": "type thinking",
    "daemon.agent.sessions.wire:ToolUse": "type toolCallId name input",
    "daemon.agent.sessions.wire:Stop": "end_turn tool_use max_tokens refusal error",
    "daemon.peers.requests:Phase": "challenged entered running answered refused",
    "daemon.peers.wire:Status": "done held failed",
    "daemon.upkeep.recovery.backup:Manifest": "version name key made_at events hash",
    "daemon.upkeep.recovery.swap:News": "cause loss text",
    "providers.contract.actions:State": """
        pending provider_accepted relay_custody committed partially_delivered delivered expired
        rejected cancelled failed compensated
    """,
    "providers.contract.errors:Failure": """
        ambiguity missing_provider stale_data denied_capability quota unsafe_destination
        revoked_signer invalid_manifest prompt_injection route_unavailable region_denial delayed
        expired timeout partial_effect failed_compensation
    """,
    "providers.contract.models:Answer": "call tokens wants_results text is_cut",
    "providers.contract.models:Call": "tool args missing",
    "providers.mcp.servers:Server": "command env secrets timeout_s memory_mib",
    "mesh.values:Policy": "direct-only trusted-relay community-relay infrastructure",
    "mesh:DistressKind": "CALL=0 ACKNOWLEDGE=1 STAND_DOWN=2",
}

# A step stores its action's name and arguments.
ACTIONS = {
    "admin.approve": "id fingerprint",
    "admin.grants": "who",
    "admin.held": "id",
    "admin.revoke": "id",
    "admin.status": "",
    "agent.ask": "text",
    "app.offer": "app to keys body changes",
    "app.sync": "app to keys body changes",
    "app.use": "app",
    "chat.post": "channel text",
    "client.call": "tool input",
    "data.send": "to type data ttl_s",
    "emergency.acknowledge": "id note to",
    "emergency.call": "text to test position",
    "emergency.pass_on": "keys body",
    "emergency.stand_down": "id note to here_only",
    "emergency.tell": "keys body",
    "guest.sos": "text cancel to",
    "guest.tell": "keys body letter ttl_s",
    "mail.read": "hours",
    "mail.search": "words",
    "message.cancel": "to id",
    "message.send": "to text ttl_s policy",
    "note.find": "words",
    "note.write": "text",
    "notify": "text urgent",
    "notify.show": "alert text urgent account caller",
    "peer.admin": "to ttl_s action args",
    "peer.ask": "to ttl_s text",
    "peer.call": "to ttl_s action args",
    "peer.reply": "key payload",
    "reminder.cancel": "words id",
    "reminder.create": "text when",
    "reminder.list": "",
    "self.instruct": "why text",
    "self.learn_skill": "why text name",
    "self.request_tool": "why name",
    "self.save_procedure": "why name",
    "sensor.read": "sensor",
    "sensor.read_all": "",
    "status.read": "",
    "team.tell": "key kind body",
    "workspace.delegate": "request actions",
    "workspace.keep": "",
    "workspace.log": "message level",
    "workspace.note": "scope content",
    "workspace.output": "",
    "workspace.pin": "scope key content",
    "workspace.publish_document": "path name presentation",
    "workspace.read": "path",
    "workspace.recall_memory": "q limit",
    "workspace.reply": "text",
    "workspace.skill": "name path",
    "workspace.write": "path content",
}


def _spelt(kind):
    if issubclass(kind, StrEnum):
        return [each.value for each in kind]
    if issubclass(kind, IntEnum):
        return [f"{each.name}={each.value}" for each in kind]
    if issubclass(kind, BaseModel):
        return [field.alias or name for name, field in kind.model_fields.items()]
    return [each.name for each in fields(kind)] if is_dataclass(kind) else [*kind._fields]


def test_stored_classes_keep_their_fields_and_members():
    found = {name: _spelt(resolve_name(f"waypost.{name}")) for name in CLASSES}
    assert found == {name: stored.split() for name, stored in CLASSES.items()}


def test_every_action_keeps_its_name_and_arguments(world):
    actions = world.node("Ana").core.executor.catalogue.each_action()
    found = {action.name: _spelt(action.arguments) for action in actions}
    assert found == {name: stored.split() for name, stored in ACTIONS.items()}


def test_every_fact_has_a_stored_form_with_all_but_its_private_fields():
    kinds = {*facts.Fact.__subclasses__(), *facts.MailFact.__subclasses__()} - {facts.MailFact}
    assert {*_STORED} == kinds
    for kind, (_name, stored) in _STORED.items():
        public = [f.name for f in fields(kind) if f.name not in ("writes", "text", "data", "card")]
        assert stored.split() == public
