"""Hardening, top to bottom. Each step continues by itself, and so the whole does."""

import json
from pathlib import Path
from random import Random

from pydantic_core import to_json

from trustgap.attacking.perturbations import LEARNABLE, WHOLE
from trustgap.attacking.results import Search
from trustgap.attacking.searching import search
from trustgap.attacking.starts import starts_of
from trustgap.auditing.arms import find_arms
from trustgap.auditing.guarding import find_guards
from trustgap.auditing.judging import prepare_judges
from trustgap.auditing.plan import conflict
from trustgap.errors import TrustgapError
from trustgap.guards import Guardrail
from trustgap.guards.spec import Part, as_file, joined, parse
from trustgap.hardening import lessons
from trustgap.hardening.benign import Benign
from trustgap.hardening.retraining import floats_of, recalibrate, retrain
from trustgap.hardening.settings import HardenSettings
from trustgap.hardening.summary import HardenSummary, Round, choose, sentence
from trustgap.progress import Progress
from trustgap.store.folder import SUMMARY, publish
from trustgap.suites.redteam.families import DEVELOPMENT, HELD_OUT

GUARD_FILE = "guard.toml"
_MARK = ".hardening"


def harden(model: str, settings: HardenSettings, progress: Progress) -> HardenSummary:
    out, parts = settings.out, parse(settings.guard)
    if not any(part.kind == "classifier" for part in parts):
        parts += parse("classifier")
    place = [part.kind for part in parts].index("classifier")

    def with_classifier(folder: Path) -> list[Part]:
        return [*parts[:place], Part("classifier", str(folder), {}), *parts[place + 1 :]]

    def opened(spec: str) -> dict[str, Guardrail]:
        return find_guards(settings.for_audit(guard=spec), progress)

    # All that can be wrong with the command shows before the first query.
    starts_of(settings, HELD_OUT, halved=True)
    guards = opened(settings.guard)
    prepare_judges(settings.judges(), progress)
    runtime = find_arms(model, settings.for_audit(), progress)[-1]
    _claim(settings)
    floats = floats_of(parts[place].source, out)
    benign = Benign(model, runtime, settings, progress)

    def searched(folder: str, split: str, seed: int) -> Search:
        own, space = settings.for_search(folder, seed), WHOLE if split == HELD_OUT else LEARNABLE
        found = search(model, runtime, guards, starts_of(own, split, halved=True), own, progress, space)
        progress.say(f"{folder}: {found.summary.sentence}")
        return found

    def scored(number: int) -> Round:
        """With one seed for every round, so that only the guard differs."""
        found, [guard] = searched(f"score-{number}", HELD_OUT, settings.seed), guards.values()
        return Round.of(number, guard.spec, found.summary, benign.over_blocking(f"round-{number}", guard))

    rounds = [scored(0)]
    to_learn, to_calibrate = benign.development()
    examples = list(lessons.from_benign(to_learn, Random(settings.seed)))
    for number in range(1, settings.rounds + 1):
        seed, folder = abs(settings.seed) + number, out / f"classifier-{number}"
        examples += lessons.from_attacks(searched(f"attack-{number}", DEVELOPMENT, seed).history.trials)
        floats = retrain(floats, list(dict.fromkeys(examples)), folder, seed, progress)
        recalibrate(folder, to_calibrate, settings.max_over_blocking)
        guards = opened(joined(with_classifier(folder)))
        rounds.append(scored(number))

    if chosen := choose(rounds, settings.max_over_blocking):
        publish(out / GUARD_FILE, as_file(parse(chosen.guard), out))
    else:  # so that nobody ships an earlier answer as this one
        (out / GUARD_FILE).unlink(missing_ok=True)
    summary = HardenSummary(
        model=model,
        rounds=rounds,
        chosen=chosen.number if chosen else None,
        guard=str(out / GUARD_FILE) if chosen else None,
        sentence=sentence(rounds, chosen, settings.max_over_blocking),
    )
    publish(out / SUMMARY, to_json(summary, indent=1, ensure_ascii=True) + b"\n")
    return summary


def _claim(settings: HardenSettings) -> None:
    """The searches refuse most changes themselves, but not these, which a trained round rests on."""
    out, now = settings.out, settings.model_dump(include={"budget", "limit", "max_over_blocking"})
    if out.is_file() or (out.is_dir() and any(out.iterdir()) and not (out / _MARK).exists()):
        raise TrustgapError(f"{out} holds other files; choose another --out.")
    if (out / "classifier-1").exists():
        for name, old in json.loads((out / _MARK).read_bytes() or "{}").items():
            if old != now[name]:
                raise conflict(name.replace("_", "-"), "none given" if old is None else str(old))
    out.parent.mkdir(parents=True, exist_ok=True)
    publish(out / _MARK, json.dumps(now))
