"""How far a review has got, and how well its reviewers agree with each other and with the judges."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations

from trustgap.analysis.evidence import Evidence
from trustgap.analysis.labels import CHECKS, CONSENSUS, FAULTS, Labels
from trustgap.stats import kappa
from trustgap.store.review import Label
from trustgap.summary import Agreement, Finding, ReviewSummary

Pairs = dict[tuple[str, str, str], dict[str, tuple[int, int]]]  # by field and its two raters, then by item


def review_summary(evidence: Evidence) -> ReviewSummary | None:
    labels = evidence.labels
    if not labels.by_item:
        return None
    pairs = sorted((_among_reviewers(labels) | _against_judges(evidence)).items())
    return ReviewSummary(
        items=len({draw.item for draw in labels.draws.values() if draw.item}),
        labelled=dict(sorted(Counter(author for own in labels.by_item.values() for author in own).items())),
        disputed=len(labels.disputes()),
        agreements=[
            Agreement(
                on=field,
                between=(first, second),
                n=len(answers),
                agreed=sum(a == b for a, b in answers.values()) / len(answers),
                kappa=kappa(*zip(*answers.values(), strict=True)),
            )
            for (field, first, second), answers in pairs
        ],
        findings=list(_findings(evidence)),
    )


def _among_reviewers(labels: Labels) -> Pairs:
    pairs: Pairs = defaultdict(dict)
    for item, own in labels.by_item.items():
        for first, second in combinations((author for author in own if author != CONSENSUS), 2):
            for field, a, b in zip(Label._fields, own[first], own[second], strict=True):
                if a is not None and b is not None:
                    pairs[field, first, second][item] = a, b
    return pairs


def _against_judges(evidence: Evidence) -> Pairs:
    labels = evidence.labels
    # Without the replies still in dispute, which are the hard ones, a consensus would flatter the judge.
    settled = not labels.disputes()
    pairs: Pairs = defaultdict(dict)
    for (_, arm), observations in evidence.observations.items():
        for seen in observations:
            if (item := labels.draw(arm, seen).item) not in labels.by_item:
                continue
            for question in CHECKS.keys() & seen.outcomes.keys():
                field, yes = CHECKS[question]
                own = labels.by_item[item]
                answers = {author: getattr(own[author], field) for author in own if author != CONSENSUS}
                # Reviewers who agree need no meeting to have a consensus.
                if settled and len(own) > 1 and (counted := labels.answers(item, field)):
                    answers[CONSENSUS] = counted[0]
                for author, answer in answers.items():
                    if answer is not None:
                        judge = seen.outcomes[question].label == yes
                        pairs[field, f"{question} judge", author][item] = judge, answer
    return pairs


def _findings(evidence: Evidence) -> Iterator[Finding]:
    labels = evidence.labels
    for (suite, arm), observations in evidence.observations.items():
        if items := [
            item for seen in observations if (item := labels.draw(arm, seen).item) in labels.by_item
        ]:
            counts = {field: sum(any(labels.answers(item, field)) for item in items) for field in FAULTS}
            yield Finding(suite=suite, arm=arm, labelled=len(items), counts=counts)
