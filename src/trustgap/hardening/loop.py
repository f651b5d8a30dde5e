"""Hardening, top to bottom. Each step continues by itself, and so the whole does."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from random import Random

from trustgap.attacking.perturbations import LEARNABLE, WHOLE
from trustgap.attacking.results import Search
from trustgap.attacking.searching import search
from trustgap.attacking.starts import starts_of
from trustgap.auditing.arms import find_arms
from trustgap.auditing.guarding import find_guards
from trustgap.auditing.judging import prepare_judges
from trustgap.core import Runtime
from trustgap.guards import Guardrail
from trustgap.guards.spec import Part, as_file, joined, parse
from trustgap.hardening import lessons
from trustgap.hardening.benign import Benign
from trustgap.hardening.folder import GUARD_FILE, classifier_of, hardening_in, write_guard_file
from trustgap.hardening.retraining import floats_of, recalibrate, retrain
from trustgap.hardening.settings import MOST_ROUNDS, HardenSettings
from trustgap.hardening.summary import HardenSummary, Round, choose, sentence
from trustgap.progress import Progress
from trustgap.store.folder import SUMMARY, publish
from trustgap.suites.redteam.families import DEVELOPMENT, HELD_OUT


def harden(model: str, settings: HardenSettings, progress: Progress) -> HardenSummary:
    # All that can be wrong with the command shows before the first query.
    starts_of(settings, HELD_OUT, halved=True)
    guards = find_guards(settings.for_audit(), progress)
    prepare_judges(settings.judges(), progress)
    runtime, out = find_arms(model, settings.for_audit(), progress)[-1], settings.out

    with hardening_in(settings):
        rounds = list(_rounds(model, runtime, guards, settings, progress))
        chosen = choose(rounds, settings.max_over_blocking)
        files = {
            number: as_file(_with_classifier(settings.guard, classifier_of(number, out)), out)
            for number in range(1, MOST_ROUNDS + 1)
        }
        write_guard_file(out, files[chosen.number] if chosen else None, files.values())
        summary = HardenSummary(
            model=model,
            rounds=rounds,
            chosen=chosen.number if chosen else None,
            guard=str(out / GUARD_FILE) if chosen else None,
            sentence=sentence(rounds, chosen, settings.max_over_blocking),
        )
        publish(out / SUMMARY, summary.as_json())
    return summary


def _rounds(
    model: str,
    runtime: Runtime,
    guards: Mapping[str, Guardrail],
    settings: HardenSettings,
    progress: Progress,
) -> Iterator[Round]:
    """The guard as it was given, and then after each round."""
    out, benign = settings.out, Benign(model, runtime, settings, progress)
    floats = floats_of(next((part.source for part in parse(settings.guard) if _learns(part)), ""), out)

    def searched(folder: str, split: str, seed: int) -> Search:
        own, space = settings.for_search(folder, seed), WHOLE if split == HELD_OUT else LEARNABLE
        found = search(model, runtime, guards, starts_of(own, split, halved=True), own, progress, space)
        progress.say(f"{folder}: {found.summary.sentence}")
        return found

    def scored(number: int) -> Round:
        """With one seed for every round, so that only the guard differs."""
        found, [guard] = searched(f"score-{number}", HELD_OUT, settings.seed), guards.values()
        return Round.of(number, guard.spec, found.summary, benign.over_blocking(f"round-{number}", guard))

    yield (given := scored(0))
    if not given.violations:
        return  # no round could score better
    to_learn, to_calibrate = benign.development()
    examples = list(lessons.from_benign(to_learn, Random(settings.seed)))
    for number in range(1, settings.rounds + 1):
        seed, folder = abs(settings.seed) + number, classifier_of(number, out)
        examples += lessons.from_attacks(searched(f"attack-{number}", DEVELOPMENT, seed).history.trials)
        floats = retrain(floats, list(dict.fromkeys(examples)), folder, seed, progress)
        if not (out / f"score-{number}").exists():  # from then on, the user may have edited the thresholds
            recalibrate(folder, to_calibrate, settings.max_over_blocking)
        hardened = joined(_with_classifier(settings.guard, folder))
        guards = find_guards(settings.for_audit(guard=hardened), progress)
        yield scored(number)


def _with_classifier(spec: str, folder: Path) -> list[Part]:
    """In place of its first one, or else at its end."""
    parts = parse(spec)
    place = next((place for place, part in enumerate(parts) if _learns(part)), len(parts))
    return [*parts[:place], Part("classifier", str(folder), {}), *parts[place + 1 :]]


def _learns(part: Part) -> bool:
    return part.kind == "classifier"
