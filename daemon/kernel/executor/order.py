"""The order in which a model is shown actions.

A small model's choices depend on it, so it must not follow the order in which parts happen to
start. An action that is not named here comes last.
"""

_MCP_TOOLS = "mcp."

_NAMED = """
    app.offer app.sync app.use guest.sos chat.post
    message.send reminder.create mail.read mail.search message.cancel reminder.list reminder.cancel
    sensor.read sensor.read_all status.read note.write note.find data.send
    workspace.output workspace.reply workspace.log workspace.note workspace.recall_memory
    workspace.pin workspace.read workspace.write workspace.publish_document workspace.skill
    workspace.keep client.call
    self.instruct self.learn_skill self.save_procedure self.request_tool workspace.delegate
    team.tell notify notify.show emergency.call emergency.acknowledge emergency.stand_down
    peer.reply agent.ask peer.ask peer.call peer.admin
    admin.status admin.held admin.approve admin.grants admin.revoke
    guest.tell emergency.pass_on emergency.tell
"""
_PLACES = {name: place for place, name in enumerate(_NAMED.split())}


def place_of(action: str) -> int:
    return -1 if action.startswith(_MCP_TOOLS) else _PLACES.get(action, len(_PLACES))
