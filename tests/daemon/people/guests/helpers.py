HOUR_S = 3600
DAY_S = 24 * HOUR_S


def enrol(hub, name, *groups):
    handset = hub.world.handset(name, hub)
    hub.call("guest.add", name=name, radio=handset.radio.id, groups=groups)
    return handset


def leave(*handsets):
    """For long enough that no hub takes them to be near."""
    world = handsets[0].near[0].world
    world.run(60)
    for handset in handsets:
        handset.visit()
    world.run(HOUR_S)


def letters(node):
    return [(letter["from"], letter["text"]) for letter in node.call("mail.inbox")]


def outcome(node, step_id):
    [message] = [each for each in node.call("mail.outbox") if each["id"] == step_id]
    return message["state"], message["reason"]
