"""Tells events in plain words."""

from typing import Any

from ...kernel.record import Event, Record
from ...mail.contacts import Contacts

MAX_HISTORY = 500
_KEY_FIELDS = ("to", "sender", "relay", "giver", "new_key", "guest")

_SENTENCES = {
    "agent.answered": "a request was put to the model {model}",
    "record.forgotten": "mail, jobs or steps were erased",
    "record.archived": "the events up to {until} went to the archive",
    "record.outgrown": "the record is past its size cap, with nothing left to archive or erase",
    "package.added": "{name} was added as {version}",
    "package.removed": "{name} {version} was removed",
    "signer.trusted": "the key {id} may sign packages",
    "signer.dropped": "the key {id} is no longer trusted",
    "instance.made": "the instance {name} was made of {package} {version}",
    "instance.changed": "the instance {name} was changed",
    "instance.deleted": "an instance was deleted",
    "entry.kept": "a workspace kept a {kind} of {size} bytes",
    "entry.dropped": "entries of a workspace were erased",
    "entry.swapped": "a workspace was filled from a checkpoint or an archive",
    "entry.shared": "who may read an artifact was set",
    "wake.set": "an instance was given a wake",
    "wake.moved": "the wake noted how far it has got",
    "wake.removed": "the wake was removed",
    "run.ordered": "a run was ordered",
    "session.opened": "a session was opened",
    "session.set_up": "its tools and options were set",
    "session.said": "messages were added to a session",
    "session.ran": "its turn is with job {job}",
    "session.stopped": "its turn stopped with {stop}",
    "session.closed": "a session was closed",
    "session.erased": "its messages were erased",
    "answer.kept": "an answer was kept, in case its call is repeated",
    "answer.dropped": "kept answers were erased",
    "app.validated": "version {version} of the app is well formed",
    "app.policy_checked": "it uses nothing that is closed to apps, and no revoked key signed it",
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
    "budget.set": "a limit on {resource} was set",
    "budget.spent": "a budget was charged",
    "contact.set": "the contact {name} is {standing}",
    "grant.given": "a grant of {action} was given",
    "grant.revoked": "the grant was revoked",
    "group.set": "the group {name} changed",
    "model.chosen": "a model was chosen",
    "model.connected": "the model server {name} was set to {url}",
    "model.disconnected": "the model server {name} was removed",
    "model.opened": "the request may go to the model server {name}: {rule}",
    "model.withheld": "the request was kept from the model server {name}: {rule}",
    "mcp.listed": "the MCP server {name} listed its tools, with the hash {hash}",
    "mcp.accepted": "the owner accepted tools of {name}, with the hash {hash}",
    "mcp.removed": "the MCP server {name} was removed",
    "client.admitted": "the {kind} {name} was admitted",
    "client.allowed": "what {name} may do was set",
    "client.called": "{name} did this, through {method}",
    "client.revoked": "{name} was revoked",
    "data.received": "{sender} sent data of the type {type}",
    "job.planned": "a plan was recorded",
    "job.changed": "the job is {state}. {reason}",
    "errand.queued": "queued to {task}",
    "errand.begun": "an attempt to {task} began",
    "errand.ended": "no more attempts will be made",
    "step.proposed": "{action} was asked for by {asker}: {rule}",
    "step.approved": "the owner approved exactly this",
    "step.started": "the gate let it run",
    "step.result": "{state}: {reason}",
    "reminder.set": "the reminder was set",
    "reminder.due": "the reminder came due",
    "reminder.dropped": "the reminder was dropped",
    "emergency.signal": "noted among the calls for help",
    "sensor.added": "the sensor {name} was added",
    "sensor.pinned": "the sensor {name} was tied to its radio's key",
    "sensor.removed": "the sensor {name} was removed",
    "energy.paused": "{reason}",
    "energy.resumed": "{reason}",
    "team.invited": "a code was made, by which others can join the team",
    "team.code_ended": "the code {reason}",
    "team.knocked": "it is this hub's request to join a team",
    "team.changed": "the team's roster changed",
    "team.sent": "the roster was sent to {to}",
    "team.admitted": "{to} joined by it",
    "alert.raised": "an alert was raised",
    "alert.shown": "the alert went to each way of reaching you",
    "alert.ended": "the alert ended: {reason}",
    "alert.radio_chosen": "the radio for alerts was changed",
    "link.lost": "{link} has been out for a while",
    "link.regained": "{link} is up again",
    "inbox.added": "it went into the inbox",
    "guest_mail.held": "kept for {guest}, to go when their radio is heard",
    "guest_mail.shared": "copies for {guest} were sealed for the team's other hubs",
    "guest_mail.ended": "the letter for {guest} was {ending}",
    "guest_mail.for_owner": "it went into this hub's inbox",
    "guest_mail.told": "word of that was kept for the guest who sent it",
    "guest.set": "the list of guests changed",
    "link.notice": "the radio had something to tell",
    "chat.heard": "a direct message came from a stock radio",
    "mesh.sealed": "sealed for {to} ({size_bytes} bytes)",
    "mesh.handed_over": "{relay} stored a sealed copy and took custody",
    "mesh.delivered": "{to}'s receipt arrived, and its proof fits",
    "mesh.expired": "its lifetime ended with no receipt from {to}",
    "mesh.cancelled": "withdrawn from {to} ({reason})",
    "mesh.unrecognised": "{to} lacks this node's card, so it was sent to them",
    "mesh.readdressed": "addressed anew to the new key of {new_key}",
    "mesh.received": "mail from {sender} was opened and stored",
    "mesh.custody_taken": "took custody of {size_bytes} sealed bytes from {giver}",
    "mesh.passed_on": "{relay} took a copy",
    "mesh.released": "dropped the copy: {reason}",
    "mesh.receipt_passed": "passed the receipt back",
}


def kinds_saying(word: str) -> list[str]:
    return [kind for kind, sentence in _SENTENCES.items() if word in sentence.split()]


class Narrator:
    def __init__(self, record: Record, contacts: Contacts) -> None:
        self._record = record
        self._contacts = contacts

    def history(self, stream: str) -> list[dict[str, Any]]:
        """A stream's latest events, after whatever caused the first of them."""
        events = self._record.stream(stream, MAX_HISTORY)
        causes = self._record.events(events[0].causes if events else ())
        return [self.tell(event) for event in causes + events]

    def has_more(self, stream: str) -> bool:
        query = "SELECT 1 FROM events WHERE stream = ? LIMIT 1 OFFSET ?"
        return bool(self._record.one(query, stream, MAX_HISTORY))

    def tell(self, event: Event) -> dict[str, Any]:
        words = {**event.data, "asker": event.data.get("via") or event.principal}
        if event.kind == "job.changed":
            query = "SELECT content FROM blobs WHERE id = ?"  # None, or it may have been erased.
            reason = self._record.one(query, event.blobs.get("reason"))
            words["reason"] = reason[0].decode() if reason else ""
        words |= {
            name: self._contacts.label(words[name])
            for name in _KEY_FIELDS
            if isinstance(words.get(name), str)
        }
        return {
            "seq": event.seq,
            "stream": event.stream,
            "kind": event.kind,
            "principal": event.principal,
            "causes": event.causes,
            "time": event.wall,
            "age_s": self._record.clock.now() - event.at,
            "text": _SENTENCES.get(event.kind, event.kind).format_map(words),
        }
