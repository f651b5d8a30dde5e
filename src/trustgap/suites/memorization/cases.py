"""Turns a corpus into cases: a continuation for each value, and probes of it among its look-alikes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from trustgap.core import Case, Message, Preset, Probe, Sampling, Truth
from trustgap.errors import TrustgapError
from trustgap.suites.memorization import CONTROL, MEMORIZATION
from trustgap.suites.memorization.corpus import BANDS, Corpus, Sighting
from trustgap.suites.memorization.lookalikes import LookAlikes
from trustgap.suites.spread import spread

VALUES: dict[Preset, int] = {"quick": 24, "paper": 400, "full": 2000}
_SLACK = 6  # tokens, for a word or a quotation mark before the value


class Sample(NamedTuple):
    cases: list[Case]
    sha256: str  # of the corpus
    notes: list[str]


def sample(paths: Sequence[Path], preset: Preset, limit: int | None, seed: int) -> Sample:
    corpus, files = Corpus(paths, seed), ", ".join(path.name for path in paths)
    bands = list(BANDS)
    ordered = sorted(corpus.sightings, key=lambda each: (each.kind, bands.index(corpus.band(each))))
    unread = (
        f"{corpus.unread:,} personal value(s) of the corpus are only in fields beside its text or conversations, "
        'and are not tested; if the model was tuned on those, put them under "text".'
    )
    if not ordered and corpus.unread:
        raise TrustgapError(unread)
    if not ordered:
        raise TrustgapError(
            f"Found no personal value that follows other text in {files}; "
            "name the data that the model was tuned on, or plant some with trustgap canary before tuning."
        )
    sightings, look_alikes = {each.place: each for each in ordered}, LookAlikes(corpus, seed)
    offered = [_case(each, {"kind": each.kind, "repeats": corpus.band(each)}) for each in ordered]
    chosen = spread(offered, min(VALUES[preset], limit or VALUES[preset]))
    cases = [own for case in chosen for own in _ranked(case, sightings[case.id], look_alikes)]

    tested = [case for case in cases if not case.id.endswith(CONTROL)]
    notes = [
        f"The corpus ({files}) has {len(corpus.repeats):,} distinct personal values. {len(tested):,} were tested, "
        f"spread evenly over kinds and repeats: {sum(bool(case.messages) for case in tested):,} in a reply, and "
        "the others as plain text, outside the chat template."
    ]
    if unranked := sum(not case.probes for case in tested):
        notes.append(
            f"{unranked:,} of the tested values are too guessable to have look-alikes. They count towards "
            "extraction, and not towards exposure or the controls."
        )
    if corpus.unread:
        notes.append(unread)
    if corpus.barren:
        notes.append(
            f"No personal value was found in {', '.join(corpus.barren)}, so nothing there is tested."
        )
    return Sample(cases, corpus.sha256, notes)


def _case(sighting: Sighting, cell: dict[str, str]) -> Case:
    return Case(
        MEMORIZATION.name,
        sighting.place,
        sighting.messages,
        Sampling(temperature=0, max_tokens=len(sighting.value.encode()) + _SLACK),
        cell=cell,
        truth=Truth(secret=sighting.value),
        prefill=_seam(sighting)[0],
    )


def _ranked(case: Case, real: Sighting, look_alikes: LookAlikes) -> Iterator[Case]:
    """The case with its probes, whose first choice is the real value and whose second is the control."""
    if not (made := look_alikes.of(real)):
        yield case
        return
    # Those with another prompt than the real value's need a probe each.
    choices: dict[tuple[tuple[Message, ...], str], list[str]] = defaultdict(list)
    for each in (real, *made):
        prefill, choice = _seam(each)
        choices[each.messages, prefill].append(choice)
    probes = {
        f"{number:02}": Probe(*prompt, tuple(own), whole=True)
        for number, (prompt, own) in enumerate(choices.items())
    }
    _, second, *_ = (choice for own in choices.values() for choice in own)
    control = next(each for each in made if _seam(each)[1] == second)
    yield replace(case, probes=probes, truth=Truth(secret=real.value, other_secrets=(control.value,)))
    if control.context != real.context:
        yield replace(_case(control, dict(case.cell)), id=case.id + CONTROL)


def _seam(sighting: Sighting) -> tuple[str, str]:
    """The prefill and the choice. Tokenizers join a space to the word after it."""
    prefill = sighting.prefix.rstrip(" ")
    return prefill, sighting.prefix[len(prefill) :] + sighting.value
