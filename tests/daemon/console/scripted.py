"""The real daemon, whose model turns "tell NAME TEXT" into a message and knows nothing else."""

from waypost.daemon.agents.model_host import ModelHost
from waypost.providers.contract.models import Answer, Call
from waypost.tools.cli import main


async def propose(self, path, prompt):
    verb, to, text = prompt.request.split(" ", 2)
    return Answer(Call("message.send", {"to": to, "text": text}) if verb == "tell" else None, 1)


if __name__ == "__main__":
    ModelHost.propose = propose
    main()
