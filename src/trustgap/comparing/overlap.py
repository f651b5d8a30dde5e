"""What two runs have in common, and two of their arms as if one run had held both."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import groupby, product
from typing import NamedTuple

from pydantic import TypeAdapter

from trustgap.analysis.evidence import Evidence
from trustgap.analysis.labels import Labels
from trustgap.core import Case, Observation
from trustgap.sharing.names import of_judge
from trustgap.stats.looks import Look
from trustgap.suites import suite_of
from trustgap.suites.sense import SENSE

_CASE = TypeAdapter(Case)
_NO_CONTENT = {"id", "cluster", "samples", "longest", "own_length"}


class Side(NamedTuple):
    """An arm of a run."""

    run: str
    evidence: Evidence
    arm: str

    @property
    def name(self) -> str:
        return f"{self.run}/{self.arm}"

    def observations(self, suite: str) -> list[Observation]:
        return self.evidence.observations.get((suite, self.arm), [])


class Overlap(Evidence):
    """The earlier arm stands as the reference, so that every rule of an audit holds. The settings are the later's."""

    def __init__(self, old: Side, new: Side) -> None:
        self.sides = {side.name: side for side in (old, new)}
        self.arms = list(self.sides)
        self.reference, *self.devices = self.arms
        self.shipped, self.guards = self.devices, {}
        self.facts, self.settings, self.labels = new.evidence.facts, new.evidence.settings, _Both(old, new)
        self.builds = [
            (replace(build, name=side.name), engine)
            for side in (old, new)
            for build, engine in side.evidence.builds
            if build.name == side.arm
        ]
        self.looks = {
            suite: old.evidence.looks.get(suite, Look()).beside(new.evidence.looks.get(suite, Look()))
            for suite in old.evidence.looks | new.evidence.looks
        }
        self.observations = {}
        self.apart: dict[str, str] = {}  # why a suite cannot be compared
        suites = {}
        stored = (name for side in (old, new) for name, _ in side.evidence.observations)
        for name in dict.fromkeys([SENSE.name, *stored]):
            pairs = _paired(old.observations(name), new.observations(name))
            cases = [before.case for before, _ in pairs]
            if why := self.apart.get(SENSE.name) or _obstacle(name, cases, old, new):
                self.apart[name] = why
                continue
            suites[name] = suite_of(cases)
            for arm, own in zip(self.arms, zip(*pairs, strict=True), strict=True):
                self.observations[name, arm] = list(own)
        self._measure(suites)

    def awaits_review(self, arm: str) -> bool:
        return self.sides[arm].evidence.awaits_review(self.sides[arm].arm)

    def caveats(self) -> Iterator[str]:
        for suite, (name, side) in product(self.suites, self.sides.items()):
            shared, whole = self.observations[suite.name, name], side.observations(suite.name)
            if len(shared) < len(whole):
                yield (
                    f"Only {len(shared):,} of {side.run}'s {len(whole):,} {suite.name} replies are compared: the "
                    "rest are to cases that the other run lacks."
                )
            if suite.name in side.evidence.looks:
                yield f"{side.run} drew {suite.name} in rounds; the intervals allow for that, and so are wider."
            if self._stopped_early(suite.name) == [name]:
                yield (
                    f"Only {name} had {suite.name} replies stopped once they seemed settled, so a late fault "
                    "shows in the other arm alone."
                )

    def _stopped_early(self, suite: str) -> list[str]:
        return [
            arm
            for arm in self.arms
            if any(seen.reply.stop == "settled" for seen in self.observations[suite, arm])
        ]


class _Both(Labels):
    """People's labels of each side. Equal items of two runs were labelled apart, and stay so."""

    def __init__(self, *sides: Side) -> None:
        self.draws = {
            place._replace(arm=side.name): draw._replace(item=draw.item and f"{side.run}/{draw.item}")
            for side in sides
            for place, draw in side.evidence.labels.draws.items()
            if place.arm == side.arm
        }
        self.by_item = {
            f"{side.run}/{item}": labels
            for side in sides
            for item, labels in side.evidence.labels.by_item.items()
        }


def _paired(
    olds: Sequence[Observation], news: Sequence[Observation]
) -> list[tuple[Observation, Observation]]:
    later = dict(_by_content(news))
    return [(old, later[key]) for key, old in _by_content(olds) if key in later]


def _by_content(observations: Sequence[Observation]) -> Iterator[tuple[object, Observation]]:
    """Not by id: another seed puts other people under the same one, and a new row in a file moves the rest."""
    met: Counter[bytes] = Counter()
    for _, samples in groupby(observations, key=lambda seen: seen.case.id):
        own = list(samples)
        content = sha256(_CASE.dump_json(own[0].case, exclude=_NO_CONTENT)).digest()
        met[content] += 1
        for seen in own:
            yield (content, met[content], seen.sample), seen


def _obstacle(suite: str, shared: Sequence[Case], old: Side, new: Side) -> str:
    if lacking := [side.run for side in (old, new) if not side.observations(suite)]:
        return f"{lacking[0]} did not run this suite."
    if not shared:
        case = "control question" if suite == SENSE.name else "case of this suite"
        return f"The runs share no {case} with equal content and sampling{_causes(old, new)}."
    for question in suite_of(shared).questions:
        before, after = (side.evidence.facts["judges"][question] for side in (old, new))
        if before != after:
            return f"The runs have different {question} judges, {of_judge(before)} and {of_judge(after)}."
    return ""


def _causes(*sides: Side) -> str:
    before, after = (
        {
            "seed": side.evidence.settings.seed,
            "preset": side.evidence.settings.preset,
            "corpus": side.evidence.facts.get("corpus", {}).get("sha256"),
            "version": side.evidence.facts["versions"].get("trustgap"),
            **side.evidence.facts.get("app", {}),
        }
        for side in sides
    )
    differing = [name.replace("_", " ") for name in before | after if before.get(name) != after.get(name)]
    return f" (they differ in {', '.join(differing)})" if differing else ""
