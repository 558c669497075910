"""This node's model, and stronger ones on other machines."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ....providers.contract.errors import Refusal
from ....providers.network.urls import InvalidUrl, netloc, split_url
from ...core import Core
from ...kernel.authority import Actor
from ...mail.service import Mail
from ...serve.api.table import Json, Runtime, ShortName, operation
from ...serve.operations.actors import find_actors
from ..grants import AGENT
from ..planning.model_servers import ModelServer
from ..service import Agent


@operation("model.show", offline=True)
def show_model(core: Core) -> Json | None:
    """This node's model, if it has one."""
    path = core[Agent].assistant.model_path
    return {"name": path.stem, "path": str(path)} if path else None


@operation("model.use", offline=True)
def use_model(core: Core, path: Path) -> Json | None:
    """Make a GGUF file this node's model."""
    if not (path.is_absolute() and path.is_file()):
        raise Refusal("no_model", f"{path} is not a file's full path; use `waypost model pull`")
    core[Agent].assistant.choose_model(path)
    return show_model(core)


@operation("model.connect", offline=True)
def connect(
    core: Core,
    name: ShortName,
    url: Annotated[str, Field(max_length=1024)],
    model: Annotated[str, Field(min_length=1, max_length=256)] = "default",
    key: ShortName | None = None,
    who: tuple[str, ...] = ("agent",),
    timeout_s: Annotated[float, Field(ge=1, le=600)] = 60,
) -> Json:
    """Let the requests of `who` go to an OpenAI-compatible server. `key` names a stored secret."""
    server = ModelServer(name, _base_url(url), model.strip(), key, timeout_s)
    if key:
        core.secret(key)
    askers = [actor for each in who for actor in _askers(core, each)]
    core[Agent].assistant.servers.connect(server, askers)
    return _show(core, server)


@operation("model.disconnect", offline=True)
def disconnect(core: Core, name: ShortName) -> Json:
    """Forget a model server, and end every grant that names it."""
    core[Agent].assistant.servers.disconnect(name)
    return {"name": name}


@operation("model.servers")
async def servers(runtime: Runtime) -> list[Json]:
    """Each model server in the order that they are tried, and why it last failed, if it did."""
    shown = await runtime.turns.call(lambda c: {s: _show(c, s) for s in c[Agent].assistant.servers})
    return [each | {"problem": runtime.agent.remote.problems.get(s)} for s, each in shown.items()]


def _askers(core: Core, who: str) -> list[Actor]:
    """A token asks through the agent, and both need the grant."""
    actors = find_actors(core, who)
    return actors if actors[0].via else [*actors, Actor(actors[0].principal, AGENT)]


def _base_url(typed: str) -> str:
    """Takes the server's root, its `/v1`, or the whole address of its chat completions."""
    try:
        url = split_url(typed.partition("?")[0], ())
        if url.scheme not in ("http", "https") or not url.host or url.user or "?" in typed:
            raise InvalidUrl("should be like http://HOST:PORT/v1, with no user, key or query")
    except InvalidUrl as fault:
        raise Refusal("invalid_url", f"the URL {fault}") from None
    path = f"/{url.path}".removesuffix("/chat/completions").strip("/") or "v1"
    return f"{url.scheme}://{netloc(url.host, url.port)}/{path}"


def _show(core: Core, server: ModelServer) -> Json:
    grants = core[Agent].assistant.servers.grants(server)
    actors = (grant.actor for grant in grants if grant.actor.via)
    return asdict(server) | {"who": [*map(core[Mail].book.actor_label, actors)]}
