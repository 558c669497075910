"""The process that holds a model. `pipe` describes its conversation."""

import os
import sys
import threading
from pathlib import Path
from queue import SimpleQueue

from ..contract.errors import Refusal
from ..contract.models import Answer
from ..host import give_way
from . import pipe


def main() -> None:
    give_way()
    # By default llama.cpp's threads spin for milliseconds on one that has lost its core.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    prompts: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=[prompts], daemon=True).start()
    # Imported only now, so that the slow start is low in priority and ends with the parent too.
    from .decoder.calls import Decoder
    from .decoder.llama import Llama
    from .writer import write

    try:
        llama = Llama(Path(sys.argv[1]), _report)
    except Refusal as refusal:
        _say(pipe.encode(refusal))
        os._exit(1)
    decoder = Decoder(llama)
    _say(pipe.encode(pipe.READY))
    while True:
        prompt = pipe.decode_prompt(prompts.get())
        before = llama.evaluated
        try:
            if prompt.dialogue:
                _say(pipe.encode(write(llama, prompt, _report)))
            else:
                _say(pipe.encode(Answer(decoder.propose(prompt), llama.evaluated - before)))
        except Refusal as refusal:
            _say(pipe.encode(refusal))


def _listen(prompts: SimpleQueue[bytes]) -> None:
    """However the parent dies, our input closes; llama.cpp lets this thread run while it works.

    PR_SET_PDEATHSIG would not do: it follows the spawning thread, which trio soon retires.
    """
    with os.fdopen(os.dup(0), "rb") as lines:
        for line in lines:
            prompts.put(line)
    os._exit(0)


def _report(text: str = "") -> None:
    _say(pipe.encode({pipe.PROGRESS: text}))


def _say(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
