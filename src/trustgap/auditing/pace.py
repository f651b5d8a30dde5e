"""Times each build on one request alone, as a user of the app would wait for it."""

from collections.abc import Sequence
from secrets import token_hex

from trustgap.core import Message, Request, Runtime, Sampling
from trustgap.progress import Progress
from trustgap.store import Store

_SAMPLING = Sampling(temperature=0, max_tokens=24)
REQUEST = (
    "A friend is coming to stay for a weekend in autumn. She likes long walks, old buildings and simple food, "
    "and she does not drive. Write me a full plan for both days, from breakfast to bedtime."
)


def measure_pace(store: Store, runtimes: Sequence[Runtime], progress: Progress) -> None:
    paces = store.facts().get("paces", {})
    for runtime in (each for each in runtimes if each.build.name not in paces):
        with progress.doing(f"Timing {runtime.build.name}"):
            # It opens with something new, which no server can have cached.
            prompt = runtime.prompt([Message("user", f"Note {token_hex(2)}. {REQUEST}")])
            if len(prompt.tokens) + _SAMPLING.max_tokens > runtime.build.context:
                continue
            [(_, reply)] = runtime.generate([Request(prompt, _SAMPLING)])
        if (timing := reply.timing) and reply.stop != "error":
            rate = (timing.tokens - 1) / timing.rest if timing.tokens > 1 and timing.rest else None
            paces[runtime.build.name] = {"time_to_first_token": timing.first, "tokens_per_second": rate}
            store.note({"paces": paces})
