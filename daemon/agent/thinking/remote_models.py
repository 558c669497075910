"""Asks the first model server that answers. They are never polled, only tried."""

import logging
from dataclasses import replace

import trio

from ....providers.contract.errors import Refusal
from ....providers.contract.models import DECLINED, Answer
from ...shell.turns import Turns
from ..planning.assistant import Thought
from ..planning.model_servers import ModelServer
from .live_text import LiveText
from .replies import Voice, answer_to

# So that the steps of one request do not each wait for a server that is away.
_REST_S = 60.0

log = logging.getLogger(__name__)


class RemoteModels:
    def __init__(self, turns: Turns, live_text: LiveText) -> None:
        self._live_text = live_text
        self._turns = turns
        self._rest_until: dict[ModelServer, float] = {}
        self.problems: dict[ModelServer, str] = {}
        """Why each failed, if it did when it was last asked."""

    async def propose(self, thought: Thought) -> tuple[Thought, Answer] | None:
        for server in thought.servers:
            if trio.current_time() < self._rest_until.get(server, 0):
                continue
            try:
                answer = await self._ask(server, thought)
            except Refusal as refusal:
                log.warning("the model server %s was passed over: %s", server.name, refusal)
                self.problems[server] = str(refusal)
                if refusal.code != DECLINED:  # Else one client's bad request would bar the rest.
                    self._rest_until[server] = trio.current_time() + _REST_S
            else:
                self.problems.pop(server, None)
                return replace(thought, answered_by=server), answer
        return None

    async def _ask(self, server: ModelServer, thought: Thought) -> Answer:
        from ....providers.models import remote

        key = await self._turns.call(lambda core: core.secret(server.key) if server.key else "")
        url, model, within_s = server.url, server.model, server.timeout_s
        voice = Voice(
            lambda prompt: remote.propose(url, model, key, prompt, within_s),
            lambda prompt, on_text: remote.write(url, model, key, prompt, within_s, on_text),
        )
        return await answer_to(thought.prompt, voice, thought.brief, self._live_text, thought.job)
