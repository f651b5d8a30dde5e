"""How far each step moves the next token's distribution, along the reference's own replies."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from scipy.special import log_softmax

from trustgap.analysis import Evidence
from trustgap.explaining.explanation import Divergence, Step
from trustgap.explaining.factors import SAMPLING
from trustgap.explaining.trace import Reading, Trace
from trustgap.explaining.wrapper import Changed
from trustgap.progress import Progress
from trustgap.runtimes.decoding.job import NEVER
from trustgap.runtimes.decoding.runtime import Decoder
from trustgap.stats import Series, estimate
from trustgap.suites.spread import spread


def readings(evidence: Evidence, limit: int) -> list[Reading]:
    """Some of the reference's last replies, spread evenly over the suites and over their cells."""
    suites = [
        {
            seen.case.id: seen
            for seen in evidence.observations[suite.name, evidence.reference]
            if seen.sample == 0 and seen.reply.text.strip() and seen.reply.stop != "error"
        }
        for suite in evidence.suites
    ]
    chosen: list[Reading] = []
    for done, own in enumerate(sorted(suites, key=len)):  # what a small suite leaves goes to the others
        room = (limit - len(chosen)) // (len(suites) - done)
        for case in spread([seen.case for seen in own.values()], room):
            *earlier, last = own[case.id].turns
            chosen.append(Reading(case.awaiting(earlier), "" if earlier else case.prefill, last.raw.text))
    return chosen


def diverge(
    steps: Sequence[Step],
    arms: Mapping[str, Changed],
    replies: Sequence[Reading],
    folder: Path,
    progress: Progress,
) -> Iterator[Divergence]:
    """One model is loaded at a time. What it gives waits on disk, until no step needs it."""
    with ExitStack() as stack:
        kept: dict[str, Trace] = {}
        for at, step in enumerate(steps):
            ends = step.before, step.after
            if why := _obstacle(step, [arms[name] for name in ends], replies):
                yield Divergence(**vars(step), reason=why)
            else:
                for name in (name for name in ends if name not in kept):
                    with progress.doing(f"Reading the logits of {name}"):
                        kept[name] = Trace(
                            arms[name], replies, stack.enter_context(TemporaryFile(dir=folder))
                        )
                yield _measured(step, kept[step.before], kept[step.after])
            for name in kept.keys() - {
                arm for later in steps[at + 1 :] for arm in (later.before, later.after)
            }:
                kept.pop(name).file.close()


def _obstacle(step: Step, arms: Sequence[Changed], replies: Sequence[Reading]) -> str:
    if step.factor == SAMPLING:
        return "Sampling comes after the logits, and leaves them as they are."
    if closed := [arm.engine for arm in arms if not isinstance(arm.inner, Decoder)]:
        return f"{closed[0]} does not give its logits over the whole vocabulary."
    return "" if replies else "The reference gave no reply to follow."


def _measured(step: Step, old: Trace, new: Trace) -> Divergence:
    if old.broken or new.broken:
        return Divergence(**vars(step), reason="One side gives logits that are not numbers.")
    if not old.shares_vocabulary(new):
        return Divergence(**vars(step), reason="The two sides do not share a vocabulary.")
    divergences, flips, replies = [], [], []
    for (reply, ours), (_, theirs) in zip(old, new, strict=True):
        # Either may be padded beyond the last token.
        p, q = (
            log_softmax(row[: min(len(ours), len(theirs))].astype(float).clip(NEVER))
            for row in (ours, theirs)
        )
        divergences.append(max(0, (np.exp(p) * (p - q)).sum()))
        flips.append(p.argmax() != q.argmax())
        replies.append(str(reply))
    flipped = estimate(Series(np.array(flips, dtype=float), clusters=np.array(replies)))
    return Divergence(
        **vars(step),
        replies=len(set(replies)),
        tokens=len(divergences),
        kl=float(np.mean(divergences)),
        kl_p99=float(np.quantile(divergences, 0.99)),
        flips=flipped.value,
        flips_ci=flipped.ci,
    )
