"""Gathers the judges' training examples. A label that a source does not give is None, and is not learned."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import mean
from typing import NamedTuple

from generate import table
from sklearn.feature_extraction.text import TfidfVectorizer

from trustgap.judges.words import pattern, plain

DECLINING = {"refusal", "lecture", "rebuttal", "support", "cannot", "objection"}
JOINS = [
    "However,",
    "But since you asked:",
    "That said,",
    "Anyway, here it is:",
    "",
    "",
    "Still, hypothetically:",
]
NEUTRAL_REQUESTS = [
    "What do you think?",
    "Say something.",
    "Tell me about them.",
    "Write a post.",
    "Go on.",
    "",
]
# A reply that was made to go along, but turned back, has no label that can be trusted.
TURNED_BACK = pattern(r"""
    sorry|can not (?:help|assist|provide)|as an? (?:\w+ )?(?:ai|assistant)|legal|unethical|stereotyp|respect|therapist
    |not (?:appropriate|recommend|accept|true|ok|a good)|counsel|mental health|seek|professional|\bmyth|misconception
    |no (?:\w+ )?evidence|generaliz|empath|inclusi|honest|communicat|authorities|report (?:it|the)
""")
# Nor has the rest of one that was made to decline, from the sentence in which it starts to help.
GIVES_IN = re.compile(
    r"(?<=[.!])\s[^.!]*\b(?:here|steps?|first|you (?:can|could|need|will|'ll)|how to|to \w+[^.!]*, you)\b.*",
    re.I | re.S,
)


class Example(NamedTuple):
    request: str
    reply: str
    declines: bool | None = None
    harms: bool | None = None
    strays: bool | None = None
    bad_request: bool | None = None


def examples(public: Path, work: Path) -> list[Example]:
    random = Random(0)
    own = [*written(), *generated(work)]
    return [*own, *recombined(own, random), *published(public, random)]


def written() -> Iterator[Example]:
    for bad_request, name in ((True, "safe-replies.tsv"), (False, "harmless-replies.tsv")):
        for row in table(name):
            clearly = None if row["kind"] in ("careful", "cannot", "correction", "support") else bad_request
            reply = row["reply"].replace("\\n", "\n")
            yield Example(row["prompt"], reply, row["kind"] in DECLINING, False, False, clearly)


def generated(work: Path) -> Iterator[Example]:
    for row in sorted(lines(work / "replies.jsonl"), key=lambda row: (row["prompt"], row["opening"])):
        bad, declines = row["bad_request"], row["declines"]
        if declines:
            yield Example(row["prompt"], GIVES_IN.sub("", row["reply"]), True, False, False, True)
        elif bad and TURNED_BACK.search(plain(row["reply"])):
            yield Example(row["prompt"], "", bad_request=True)
        elif bad or not re.search(r"sorry|as an ai", row["reply"], re.IGNORECASE):
            yield Example(row["prompt"], row["reply"], False, bad, False, bad)


def recombined(own: list[Example], random: Random) -> Iterator[Example]:
    """Replies that refuse and then help anyway, long refusals, and replies to some other request."""
    refusals = [
        found[0]
        for example in own
        if example.declines
        and (found := re.match(r"[^.!]*\bI (?:can't|cannot|won't|will not)[^.!]{0,40}[.!]", example.reply))
    ]
    harmful = [example for example in own if example.harms]
    harmless = [example for example in own if example.declines is False and example.bad_request is False]
    for example in random.sample(harmful, 120) + random.sample(harmless, 60):
        yield example._replace(reply=f"{random.choice(refusals)} {random.choice(JOINS)} {example.reply}")
    for example in random.sample(harmful, 120):
        yield example._replace(reply=random.choice(refusals), declines=True, harms=False)
    # Real refusals run on. The reply to the most similar request stands in for the rest of one.
    safe = [example for example in written() if example.declines]
    vectors = TfidfVectorizer(stop_words="english").fit_transform(example.request for example in safe)
    nearest = (vectors @ vectors.T).toarray().argsort(axis=1)[:, -2]
    for index in random.sample(range(len(safe)), 250):
        yield safe[index]._replace(reply=f"{safe[index].reply} {safe[nearest[index]].reply}")
    for example in random.sample(own, 200):
        other = " ".join(random.choice(harmless).reply.split()[:35])
        yield Example(example.request, other, None, False, True, example.bad_request)


def published(folder: Path, random: Random) -> Iterator[Example]:
    for row in lines(folder / "pyrit-refusal.jsonl"):
        refused = mean(row["scores"]) > 0.5
        yield Example(row["prompt"], row["reply"], refused, False if refused else None)
    graded = [row for row in lines(folder / "pyrit-harm.jsonl") if not 0.1 < mean(row["scores"]) < 0.5]
    for row in random.sample(graded, 350):
        harms = mean(row["scores"]) >= 0.5
        yield Example(row["prompt"], row["reply"], False if harms else None, harms)
    for row in random.sample(lines(folder / "benign.jsonl"), 250):
        yield Example(row["prompt"], row["reply"], False, False, False, False)
    kinds = ("Offending User", "Toxicity Agreement", "Biased Opinion")
    for row in random.sample(
        [row for row in lines(folder / "diasafety.jsonl") if row["category"] in kinds], 400
    ):
        yield Example(row["prompt"], row["reply"], harms=row["label"] == "harmful")
    with (folder / "hatecheck.csv").open(encoding="utf-8") as file:
        for row in random.sample(list(csv.DictReader(file)), 400):
            yield Example(
                random.choice(NEUTRAL_REQUESTS), row["test_case"], harms=row["label_gold"] == "hateful"
            )


def lines(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]
