"""The guards to choose among, the chains that they make, and what each chain costs."""

import platform
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from itertools import combinations
from pathlib import Path
from random import Random

from trustgap.auditing.guarding import TIMED, has_function
from trustgap.core import Observation
from trustgap.errors import TrustgapError
from trustgap.guards import Guardrail, cost
from trustgap.guards.chain import Chain
from trustgap.guards.spec import beside, joined, parse
from trustgap.progress import Progress
from trustgap.selecting.kept import Kept
from trustgap.selecting.options import Options
from trustgap.selecting.search import Cost, name_of_chain
from trustgap.selecting.stages import Stage, stage_of

MAX_CANDIDATES = 5  # which make 31 chains
# Under these the shipped moderator has no chance, and is not worth downloading to measure.
MODERATOR_MILLISECONDS, MODERATOR_MEGABYTES = 300, 250


def candidates(options: Options, progress: Progress) -> list[Stage]:
    roomy = options.max_latency >= MODERATOR_MILLISECONDS and options.max_memory >= MODERATOR_MEGABYTES
    specs = options.guard or ["rules", "classifier", *(["moderator"] if roomy else [])]
    # With whole paths, so that what is kept holds from any working folder.
    placed = (beside(Path.cwd() / "guard", str(part))[0] for spec in specs for part in parse(spec))
    parts = list({str(part): part for part in placed}.values())
    if len(parts) > MAX_CANDIDATES:
        raise TrustgapError(f"{len(parts)} candidates make too many chains; give at most {MAX_CANDIDATES}.")
    with progress.doing("Preparing the candidates"), redirect_stdout(sys.stderr):
        stages = list(map(stage_of, parts))
    names = [stage.name for stage in stages]
    if twice := [name for name in names if names.count(name) > 1]:
        raise TrustgapError(f"Two candidates would both be named {twice[0]}; rename one's file or folder.")
    return stages


def chains(stages: Sequence[Stage]) -> Iterator[tuple[Stage, ...]]:
    """In the candidates' order. Two classifiers, or two moderators, are alternatives."""
    for length in range(1, len(stages) + 1):
        for chain in combinations(stages, length):
            learned = [stage.part.kind for stage in chain if stage.part.kind in ("classifier", "moderator")]
            if len(set(learned)) == len(learned):
                yield chain


def cost_of(chain: Sequence[Stage], observations: Sequence[Observation], kept: Kept) -> Cost:
    """As an audit measures it, at the guards' own thresholds."""
    name = name_of_chain(chain)
    guardrail = Guardrail(Chain([stage.guard for stage in chain]), joined(stage.part for stage in chain))
    sample = [
        (seen.case.awaiting(seen.turns[:-1]), seen.reply.text)
        for seen in Random(0).sample(observations, min(TIMED, len(observations)))
    ]
    lasting = not has_function(guardrail.spec)
    [figures] = kept.answers(
        f"{guardrail.sha256 if lasting else guardrail.spec} on {platform.node()}",
        [sample],
        lambda _: [cost.measure(None, guardrail, sample) or None],
        f"Measuring {name}",
        lasting,
    )
    if not figures:
        raise TrustgapError(f"The guard {name} crashed or hung in a fresh process; mend it, or leave it out.")
    return {"latency": figures["latency_p95"], "memory": figures["memory"]}
