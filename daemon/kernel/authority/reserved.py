"""Actions that only one kind of actor may use, whatever is granted."""

from .grants import OWNER, Actor

ASK_AGENT = "agent.ask"
ADMIN = "admin."
"""Begins the name of every action that needs a fresh challenge."""
SEND_ADMIN = "peer.admin"
REPLY = "peer.reply"
EXCHANGE = "node:peers"
TELL_HUBS, TELL_CALLED, PASS_ON = "guest.tell", "emergency.tell", "emergency.pass_on"
BY_THE_NODE = {
    REPLY: EXCHANGE,
    TELL_HUBS: "node:guests",
    TELL_CALLED: "node:calls",
    PASS_ON: "node:calls",
}
"""The actions that the node takes by itself, each with the `via` that it takes it under."""
WORKSPACE = "workspace."
"""Begins the name of every action that stays inside one agent's instance."""
DELEGATE = WORKSPACE + "delegate"
SELF = "self."
"""Begins the name of every action by which an agent changes itself."""
CALL_CLIENT = "client.call"
SOS = "guest.sos"
MAYBE_REPEATED = "node:gap"
"""An author in `Labels` that marks a possible repeat from a time that the record has lost."""


def barred(actor: Actor, action: str) -> str | None:
    """Why no grant can ever let this actor use this action."""
    if action == ASK_AGENT or action.startswith(ADMIN):
        kinds = ("peer:", "guest:") if action == ASK_AGENT else ("peer:",)
        allowed = actor.principal.startswith(kinds) and actor.via is None
        who = "a contact in person, never an agent or an app"
    elif action == SEND_ADMIN:
        allowed, who = actor == OWNER, "you in person"
    elif action in BY_THE_NODE:
        allowed, who = actor.via == BY_THE_NODE[action], "the node itself"
    elif action.startswith(WORKSPACE):
        allowed, who = (actor.via or "").startswith("agent:"), "an agent, in its own workspace"
    elif action == CALL_CLIENT:
        allowed, who = (actor.via or "").startswith("agent:"), "an agent, in a client's session"
    elif action.startswith("peer."):
        # Otherwise two nodes could pass one request back and forth.
        allowed, who = actor.principal == OWNER.principal, "you, your agent and your apps"
    else:
        return None
    return None if allowed else f"{action} is only for {who}"
