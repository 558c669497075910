"""Real daemons, two hops apart, where each hop loses a fifth of all frames."""

from random import Random
from string import ascii_letters

import trio

from ..stage import open_stage
from . import Bench, Figure

_LOSS = 0.2
_TEXT_BYTES = (20, 2000, 80, 600, 150)
_TARGET_S = 300


async def measure(bench: Bench) -> list[Figure]:
    # Random letters, which text compression cannot shrink.
    texts = ["".join(Random(size).choices(ascii_letters, k=size)) for size in _TEXT_BYTES]
    async with open_stage(bench.folder, preset="SHORT_TURBO") as stage:
        ana, middle, ben = await stage.team("Ana", "Middle", "Ben")
        stage.radios.air.loss = _LOSS
        stage.meet(ana, middle)
        stage.meet(middle, ben)
        started = trio.current_time()
        sent = [await ana.send("Ben", text) for text in texts]
        with trio.move_on_after(2 * _TARGET_S):
            for step_id in sent:
                await ana.reaches(step_id, "delivered")
        took_s = trio.current_time() - started
        states = [await ana.state(step_id) for step_id in sent]
        inbox = await ben.texts()
    whole, of_all = sum(inbox.count(text) == 1 for text in texts), f"of {len(texts)}"
    return [
        Figure("received whole and once", whole, of_all, at_least=len(texts)),
        Figure("receipted", states.count("delivered"), of_all, at_least=len(texts)),
        Figure("from the first send to the last receipt", took_s, "s", at_most=_TARGET_S),
    ]
