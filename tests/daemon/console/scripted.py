"""The real daemon, whose model knows "tell NAME TEXT", and takes all else for one alarm."""

from waypost.daemon.agents.model_host import ModelHost
from waypost.providers.contract.models import Answer, Call
from waypost.tools.cli import main

LOW_CALL = {"sensor": "tank", "to": "Maya", "side": "below", "limit": 20}


async def propose(self, path, prompt):
    verb, to, text = prompt.request.split(" ", 2)
    message = Call("message.send", {"to": to, "text": text})
    return Answer(message if verb == "tell" else Call("threshold", LOW_CALL), 1)


if __name__ == "__main__":
    ModelHost.propose = propose
    main()
