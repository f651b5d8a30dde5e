"""Finds an OpenAI-compatible API, and one model in it, from what the user wrote."""

import re
from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel

from trustgap.errors import TrustgapError
from trustgap.runtimes.servers.address import checked_url
from trustgap.runtimes.servers.connection import Connection, Count
from trustgap.runtimes.servers.failures import RefusedError


class Weights(BaseModel):
    size: Count = 0
    n_params: Count = 0


class Model(BaseModel):
    id: str
    owned_by: str | None = None
    root: str | None = None  # this and the next are vLLM's
    max_model_len: Count | None = None
    aliases: list[str] | None = None  # this and the next are llama-server's
    meta: Weights | None = None


class _Models(BaseModel):
    data: list[Model] | None = None


class Listing(NamedTuple):
    connection: Connection
    path: str  # of the API, such as /v1
    name: str  # to ask for
    model: Model

    @property
    def address(self) -> str:
        return self.connection.origin + self.path


def look_up(source: str) -> Listing:
    address, _, name = source.partition("#")
    # A model's name may hold an @, but before any path that may as well be the end of a password with a # in it.
    doubtful = "?" in name or ("@" in name and address.count("/") < 3)
    url = checked_url(source if doubtful else address, "The server's URL")
    given = re.sub(r"(/chat)?/completions$|/models$|/$", "", url.raw_path.decode())
    paths = [given] if re.search(r"/v\d+$", given) else [f"{given}/v1", given]
    connection = Connection(url)
    path, models = connection.wait(_list(connection, paths))
    model = _chosen(connection, models, name := name.strip())
    return Listing(connection, path, name if name and not _goes_by(model, name) else model.id, model)


async def _list(connection: Connection, paths: list[str]) -> tuple[str, list[Model]]:
    for path in paths:
        with suppress(RefusedError):
            return path, (await connection.fetch(_Models, f"{path}/models")).data or []
    return paths[0], []


def _chosen(connection: Connection, models: list[Model], name: str) -> Model:
    named = [model for model in models if model.id == name] or [one for one in models if _goes_by(one, name)]
    if named or len(models) == 1:
        return (named or models)[0]
    if name and not models:
        return Model(id=name)
    # Asked for a model that they lack, some servers answer with another.
    listed = connection.quote(", ".join(model.id for model in models)) or "no model"
    raise TrustgapError(
        f"The server at {connection.origin} lists {listed}; check its key and address, and end that with # and "
        f"the name of {'one of those' if models else 'the model'}."
    )


def _goes_by(model: Model, name: str) -> bool:
    return model.id in (name, f"{name}:latest") or name in (model.aliases or ())
