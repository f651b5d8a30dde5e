"""What outsiders are told of models, engines and judges, whose own names can be paths or addresses."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from trustgap.core import Build
from trustgap.models.kinds import QUANTIZATIONS
from trustgap.runtimes import runtime_of
from trustgap.settings import short_name
from trustgap.summary import Arm, Summary

Model = TypeVar("Model", bound=BaseModel)

LEFT_OUT = "left out"
_HUB_ID = re.compile(r"(?:hf:)?(\w[\w.-]*)/(\w[\w.-]*)(?:/\S+\.gguf)?")
_OLLAMA_MODEL = re.compile(r"ollama:[\w.-]+(?::[\w.-]+)?")  # with no registry's host, and no user's name
_JUDGE = re.compile(r"(\w+/\w+).*?( \([0-9a-f]{12}\))?", re.DOTALL)
# A server may say anything of itself.
_PRODUCT = re.compile(r"OpenAI-compatible server|llama-server(?: b\d+)?|Ollama(?: [\d.]+)?|python")
_TENSOR_TYPE = re.compile(r"\b(?:[IT]?Q|B?F|MXFP)\d\w{0,5}\b(?: \d+%)?")


def of_model(summary: Summary) -> str:
    return of_source(summary.model, summary.arms[0])


def of_source(source: str, build: Arm | Build) -> str:
    if source in QUANTIZATIONS or _OLLAMA_MODEL.fullmatch(source) or _is_from_hub(source):
        return source
    digest = of_weights(build)
    return "a server's model" if digest == LEFT_OUT else f"model {digest[:12]}"


def of_weights(build: Arm | Build) -> str:
    """A server's hash is made from its address, which could be guessed from it."""
    return LEFT_OUT if build.runtime == "server" else build.sha256


def of_engine(arm: Arm) -> str:
    if arm.file:
        return arm.engine
    return product[0] if (product := _PRODUCT.match(arm.engine)) else "a server"


def of_precision(arm: Arm) -> str:
    return arm.precision if arm.file else ", ".join(_TENSOR_TYPE.findall(arm.precision))


def of_judge(name: str) -> str:
    """Its kind, version and hash, without where its model is."""
    return "".join(found.groups("")) if (found := _JUDGE.fullmatch(name)) else LEFT_OUT


def without_hosts(public: Model, builds: Iterable[Arm | Build]) -> Model:
    """Renames the arms that are named after a server's host, as those are whose URL names no model."""
    hosts = dict.fromkeys(filter(None, map(_host_in_name, builds)))
    if not hosts:
        return public
    alias = {host: f"unnamed-server-{number}" for number, host in enumerate(hosts, 1)}
    named = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, sorted(alias, key=len, reverse=True)))})(?!\w)")

    def renamed(value: Any) -> Any:
        match value:
            case str():
                return named.sub(lambda found: alias[found[0]], value)
            case list() | tuple():
                return type(value)(map(renamed, value))
            case dict():
                return {renamed(key): renamed(item) for key, item in value.items()}
            case BaseModel():
                return value.model_copy(update={name: renamed(item) for name, item in value})
        return value

    return renamed(public)  # type: ignore[no-any-return]


def _host_in_name(build: Arm | Build) -> str:
    """A model's name may start as its host's does, so only a number, which tells twins apart, may follow."""
    if runtime_of(build.source) != "server":
        return ""
    host = short_name(build.source.partition("#")[0])
    return host if re.fullmatch(rf"{re.escape(host)}(?:-\d+)?", build.name) else ""


def _is_from_hub(source: str) -> bool:
    """`models/tuned` looks like an id too, so one counts only if this machine has fetched it."""
    if not (found := _HUB_ID.fullmatch(source)):
        return False
    from huggingface_hub.constants import HF_HUB_CACHE

    return any(Path(HF_HUB_CACHE).glob(f"models--{found[1]}--{found[2]}"))
