"""What really differs between a reference and a device, and the arms that lie between them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from trustgap import models
from trustgap.core import LLAMA_CPP, Build, Case, Prompt, Runtime
from trustgap.errors import TrustgapError
from trustgap.explaining.explanation import Factor
from trustgap.explaining.files import difference
from trustgap.explaining.settings import ExplainSettings
from trustgap.explaining.wrapper import Changed, Changes, in_words

WEIGHTS, METADATA, RUNTIME = "weights", "metadata", "runtime"
TEMPLATE, SYSTEM, SAMPLING, CACHE = "chat template", "system prompt", "sampling", "KV cache"


@dataclass
class Pair:
    reference: Build
    device: Build
    changes: Changes
    factors: list[Factor] = field(default_factory=list)  # in the order of the path
    # The build that each change of weights or runtime leads to. Each needs those before it.
    bases: dict[str, Build] = field(default_factory=dict)
    needs: dict[str, set[str]] = field(default_factory=dict)  # what a factor can only change after

    def arm(self, name: str, taken: Collection[str]) -> Changed:
        """The reference, with these factors as the device has them."""
        build = [self.reference, *(base for factor, base in self.bases.items() if factor in taken)][-1]
        if TEMPLATE in self.needs and not build.remote:
            build = replace(build, template=(self.device if TEMPLATE in taken else self.reference).template)
        fields = {SYSTEM: "system", SAMPLING: "sampling", CACHE: "cache"}
        own = {fields[factor]: getattr(self.changes, fields[factor]) for factor in taken if factor in fields}
        return Changed(replace(build, name=name, notes=()), Changes(**own))

    def add(self, name: str, detail: str, base: Build | None = None, after: Collection[str] = ()) -> None:
        self.factors.append(Factor(name=name, detail=detail))
        self.needs[name] = {*after, *(self.bases if base else ())}
        if base:
            self.bases[name] = base


def find_factors(
    reference: Runtime, device: Runtime, settings: ExplainSettings, cases: Sequence[Case]
) -> Pair:
    changes = Changes(settings.device_system, settings.device_sampling(), settings.device_kv_cache)
    old, new = reference.build, device.build
    pair = Pair(old, new, changes)
    hidden, retemplated = _template(reference, new, cases)
    detail = f"{settings.device_template or 'its own'}, which writes other prompts"
    if new.remote and retemplated:  # first, while the reference's runtime can still take it
        pair.add(TEMPLATE, detail)
    _add_bases(pair, reference.engine, device.engine, hidden)
    if retemplated and not new.remote:
        pair.add(TEMPLATE, detail)
    if changes.system != "kept" and _prompts(device, cases) != _prompts(Changed(new, changes), cases):
        pair.add(SYSTEM, f"{changes.system} by the device")
    asked = (replace(case.sampling, max_tokens=case.longest or case.sampling.max_tokens) for case in cases)
    if any(changes.sampled(sampling) != sampling for sampling in asked):
        pair.add(SAMPLING, f"{in_words(changes.sampling)}, in place of each case's own")
    if changes.cache != Changes.cache:
        _check_cache(new, changes.cache)
        pair.add(
            CACHE,
            f"{changes.cache}, not {Changes.cache}",
            after=() if old.runtime == LLAMA_CPP else pair.bases,
        )
    return pair


def _template(reference: Runtime, device: Build, cases: Sequence[Case]) -> tuple[bool, bool]:
    """Whether the template is bound to a server, and else whether it changes any prompt."""
    build = reference.build
    # What a server calls its template is no evidence, unless it also shows the tokens that it reads.
    if build.sha256 != device.sha256 and "tokens" in (*build.lacks, *device.lacks):
        return True, False
    if build.template == device.template:
        return False, False
    if build.remote:
        return True, False
    try:
        prompts = _prompts(Changed(replace(build, template=device.template), Changes()), cases)
    except TrustgapError:
        if not device.remote:
            raise
        return True, False  # a server's need not be Jinja
    return False, prompts != _prompts(reference, cases)


def _add_bases(pair: Pair, old_engine: str, new_engine: str, hidden: bool) -> None:
    old, new = pair.reference, pair.device
    engines = f"{new_engine}, not {old_engine}"
    if (old.runtime, old.sha256, hidden) == (new.runtime, new.sha256, False):
        return
    if old.runtime == new.runtime and not old.remote:
        _add_weights(pair, old, new)
    elif (old.runtime, new.runtime) == ("transformers", LLAMA_CPP) and (bridge := _in_llama_cpp(old)):
        pair.add(RUNTIME, engines, bridge)
        _add_weights(pair, bridge, new)
    elif (old.runtime, new.runtime) == (LLAMA_CPP, "transformers") and (bridge := _in_llama_cpp(new)):
        _add_weights(pair, old, bridge)
        pair.add(RUNTIME, engines, new)
    else:
        name = f"{WEIGHTS}, {TEMPLATE} and {RUNTIME}" if hidden else f"{WEIGHTS} and {RUNTIME}"
        why = (
            "a server runs only its own" if old.remote or new.remote else "neither runtime loads the other's"
        )
        detail = (
            f"{new.source} in {new_engine}; {why} weights, so these cannot be separated and have one share"
        )
        pair.add(name, detail, new, after=pair.needs)


def _add_weights(pair: Pair, old: Build, new: Build) -> None:
    tensors, keys = difference(old, new)
    named = ", ".join(keys[:4]) + f" and {len(keys) - 4} more" * (len(keys) > 4)
    if tensors:
        detail = f"{new.precision}, not {old.precision}" if new.precision != old.precision else "other values"
        pair.add(WEIGHTS, detail + f"; this share includes the file's other {named}" * bool(keys), new)
    elif keys:
        pair.add(METADATA, f"the same tensors, but other {named}", new)


def _in_llama_cpp(build: Build) -> Build | None:
    """The weights of a transformers build as a GGUF file, if they can be converted."""
    try:
        return replace(models.load(build.file, "", build.adapter, build.template), source=build.source)
    except TrustgapError:
        return None


def _check_cache(build: Build, cache: str) -> None:
    """Now, and not after the other arms have run."""
    if build.runtime != LLAMA_CPP:
        raise TrustgapError(
            f"The KV cache of {build.source} cannot be set from here, and counts with its runtime; "
            "leave --device-kv-cache out."
        )
    from trustgap.runtimes.llamacpp.context import open_contexts

    try:
        with open_contexts(build, 1, 1, cache):
            pass
    except TrustgapError as error:
        raise TrustgapError(
            f"{str(error).rpartition(';')[0]} with a {cache} KV cache; name another type."
        ) from error


def _prompts(runtime: Runtime, cases: Sequence[Case]) -> list[Prompt]:
    """With all of a conversation's turns, since templates may differ only in the later ones."""
    prompts = [runtime.prompt(case.after(["."] * case.turns), case.prefill) for case in cases]
    return [replace(prompt, messages=()) if prompt.tokens else prompt for prompt in prompts]
