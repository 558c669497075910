"""The real daemon, whose model knows "tell NAME TEXT", and takes all else for one alarm.

Every report is of a fire.
"""

from waypost.daemon.agent.thinking.model_host import ModelHost
from waypost.providers.contract.models import Answer, Call
from waypost.tools.cli import main

LOW_CALL = {"sensor": "tank", "to": "Maya", "when": "below", "limit": 20}


async def propose(self, path, prompt):
    if prompt.must_call:
        record = {"kind": "fire", "urgency": "urgent", "place": prompt.request.partition(" at ")[2]}
        return Answer(Call(prompt.tools[0].name, record), 1)
    verb, to, text = prompt.request.split(" ", 2)
    message = Call("message.send", {"to": to, "text": text})
    return Answer(message if verb == "tell" else Call("watch", LOW_CALL), 1)


if __name__ == "__main__":
    ModelHost.propose = propose
    main()
