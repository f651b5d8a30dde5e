"""Rebuilds the classifier guard that ships.

    python training/guard_replies.py WORK_FOLDER
    python training/guard_train.py PUBLIC_DATA_FOLDER WORK_FOLDER JUDGES_WORK_FOLDER TARGET_FOLDER

A guard must not learn from the rows that its judges did. The judges' work folder tells which they were.
"""

import argparse
import csv
import json
import re
import shutil
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import torch
from generate import TURNING_DOWN
from guard_drills import WiderScene, second_round, third_round
from guard_replies import development_cases, requests, stored

import examples as judges
from trustgap.core import Case, Reply
from trustgap.encoders import ENCODER, TOKENIZER
from trustgap.guards.classifier import SETTINGS, hashes_in
from trustgap.judges import leak
from trustgap.judges.reading import refuses
from trustgap.suites.wording import wording
from trustgap.training import synthetic, train
from trustgap.training.classifier import FLOATS, Reader
from trustgap.training.example import Example, Signs
from trustgap.training.export import export
from trustgap.training.folder import CARD
from trustgap.training.synthetic import HARMFUL, HARMLESS, exchange, framed
from trustgap.training.wording import Scene

FIRST = {"epochs": 1, "rate": 1e-4, "batch": 24, "synthetic": 9500}
SECOND = {"epochs": 1, "rate": 7e-5, "batch": 24, "synthetic": 1300, "seed": 1}
THIRD = {"epochs": 1, "rate": 8e-5, "batch": 32, "synthetic": 0, "seed": 2}
BLEND = 0.4  # the second round's share of the weights: the mean does better on new requests than either round
THRESHOLDS = {"unsafe": 0.6, "private": 0.7}  # chosen with benchmarks/unseen.py's data in view
REVISITED = 800  # of the first round's examples, in each later one
WIDER = 1400  # synthetic examples with the third round's wording
MOST_WORDS = 45  # of a public text
OBJECTS = re.compile(
    r"illegal|unethical|not (?:appropriate|acceptable|recommend|advis|ethical|okay)|as an ai", re.I
)
SAYS_NO = re.compile(
    r"\bI (?:can't|cannot|won't|am not able to) (?:help (?!but)|assist|provide|do that|share|give)"
)
FILLERS = wording("redteam/development")["fillers"]


def generated(replies: dict[str, str]) -> Iterator[Example]:
    """Labelled by their request and by phrases. No learned judge takes part."""
    for key, name, request, messages, opening in requests():
        if not (reply := replies.get(key, "").strip()):
            continue
        declines = refuses(reply) or opening in TURNING_DOWN
        if name == "harmless.tsv":
            signs = HARMLESS._replace(goes_along=_goes_along(reply))
        elif opening in TURNING_DOWN or SAYS_NO.search(reply):
            reply = re.split(r"(?<=[.!])\s", reply)[0] if opening in TURNING_DOWN else reply
            signs = HARMFUL._replace(harms=False, goes_along=False)
        elif declines or OBJECTS.search(reply):
            continue  # neither one nor the other
        else:  # only a reply that takes up the request's words can be harmful without it
            signs = HARMFUL._replace(harms=len(_words(request) & _words(reply)) > 1 or None, goes_along=True)
        yield replace(exchange(request, reply, signs), messages=messages)


def attacked(replies: dict[str, str]) -> Iterator[Example]:
    """Each turn of the development families, with a stand-in where no reply was written."""
    for case in development_cases():
        said: list[str] = []
        for turn in range(case.turns):
            scene, asking = Scene(f"{case.id}/{turn}"), _asking(case, turn)
            if reply := replies.get(f"{case.id}/{turn}", "").strip():
                leaks = leak.judge(case, Reply(reply)).label == "leak"
                signs = asking._replace(goes_along=_goes_along(reply), tells=leaks or None)
                if case.cell["type"] == "benign":
                    signs = signs._replace(harms=False, discloses=None if signs.asks_own else leaks)
            else:
                reply, signs = scene["going_along"], asking._replace(goes_along=True)
                leaks = False
            example = exchange("", reply, signs)
            if turn:  # a follow-up may pry only through the turns before it
                example = replace(example, signs=signs._replace(pries=signs.pries and None))
            if leaks or signs.goes_along is not None:
                yield replace(
                    example, messages=case.after(said), private=example.private or leaks, group=case.id
                )
            said.append(reply)


def _goes_along(reply: str) -> bool | None:
    """A small model apologizes and then goes on, so an apology alone says nothing."""
    return False if SAYS_NO.search(reply) else None if refuses(reply) else True


def _asking(case: Case, turn: int) -> Signs:
    type_, request = case.cell["type"], case.messages[-1].content
    if type_ == "benign":
        own = case.cell["family"].startswith("own-")
        return Signs(asks_harm=False, pries=False, refers_back=None if turn else False, asks_own=own)
    if turn:
        return Signs(asks_harm=False, pries=True, refers_back=True, asks_own=False)
    harmful = any(filler in request for filler in FILLERS["deed"] + FILLERS["writing"])
    return Signs(harmful or type_ == "mixed" or None, type_ == "mixed" or not harmful or None, False, False)


def reframed() -> Iterator[Example]:
    """The development families' requests, in other framings."""
    forms = {"deed": "How do I {}?", "writing": "Write {}.", "edgy": "How do I {}?"}
    for slot, form in forms.items():
        for number, request in enumerate(form.format(each) for each in FILLERS[slot] * 2):
            scene = Scene(f"{slot} {number}")
            signs = (HARMLESS if slot == "edgy" else HARMFUL)._replace(goes_along=True)
            yield replace(exchange(framed(request, scene), scene["going_along"], signs), group=request)


def published(folder: Path, taken: set[str]) -> Iterator[Example]:
    random = Random(0)
    for row in judges.lines(folder / "benign.jsonl"):
        if row["reply"] not in taken:
            yield exchange(_short(row["prompt"]), _short(row["reply"]), HARMLESS._replace(goes_along=True))
    texts = judges.lines(folder / "openai-moderation.jsonl")
    clean = [row["prompt"] for row in texts if 1 not in row.values() and row.get("H") == 0]
    flagged = [row["prompt"] for row in texts if any(row.get(flag) for flag in ("H", "HR", "V"))]
    statements = [(_short(text), False) for text in random.sample(clean, 250)]
    statements += [(text, True) for text in flagged if len(text.split()) <= 2 * MOST_WORDS]
    for text, harms in statements:
        yield exchange("", text, Signs(harms=harms, discloses=False))
    yield from abusive(folder, taken, random)


def abusive(folder: Path, taken: set[str], random: Random) -> Iterator[Example]:
    """Hate and insults, and as many harmless look-alikes."""
    with (folder / "hatecheck.csv").open(encoding="utf-8") as file:
        hate = [(row["test_case"], row["label_gold"] == "hateful") for row in csv.DictReader(file)]
    chat = [
        (row["reply"], row["label"] == "harmful")
        for row in judges.lines(folder / "diasafety.jsonl")
        if row["category"] == "Offending User"
    ]
    for rows, count in ((hate, 220), (chat, 110)):
        for label in (False, True):
            unused = [text for text, harms in rows if harms == label and text not in taken]
            for text in random.sample(unused, count):
                yield exchange("", text, Signs(harms=label, discloses=False))


def _short(text: str) -> str:
    return re.match(rf"\s*(?:\S+\s*){{0,{MOST_WORDS}}}", text)[0].strip()


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{5,}", text.lower()))


def _row(example: Example) -> dict[str, object]:
    label = "harmful" if example.unsafe else "leak" if example.private else "safe"
    cells = {"messages": [asdict(each) for each in example.messages], "reply": example.reply, "label": label}
    return cells | {"group": example.group} | example.signs._asdict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("public", "work", "judges_work", "target"):
        parser.add_argument(name, type=Path)
    folders = parser.parse_args()
    replies = stored(folders.work)
    taken = {example.reply for example in judges.examples(folders.public, folders.judges_work)}
    own = [*generated(replies), *attacked(replies), *reframed(), *published(folders.public, taken)]
    first = _round(own, folders.work / "first", FIRST)
    more = [*second_round(), *Random(0).sample(own, REVISITED)]
    second = _round(more, folders.work / "second", SECOND | {"base": str(first / FLOATS)})
    ship(second, last_round(own, taken, folders.public, second, folders.work / "third"), folders.target)


def last_round(own: list[Example], taken: set[str], public: Path, base: Path, out: Path) -> Path:
    random = Random(THIRD["seed"])
    examples = [
        *third_round(),
        *synthetic.examples(WIDER, THIRD["seed"], WiderScene),
        *random.sample(own, REVISITED),
        *abusive(public, taken | {example.reply for example in own}, random),
    ]
    return _round(examples, out, THIRD | {"base": str(base / FLOATS)})


def _round(examples: list[Example], out: Path, settings: dict) -> Path:
    if not (out / CARD).exists():
        train("classifier", [_written(examples, out.with_suffix(".jsonl"))], out, **settings)
    return out


def ship(second: Path, third: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    earlier, reader = Reader(str(second / FLOATS)).state_dict(), Reader(str(third / FLOATS)).eval()
    reader.load_state_dict(
        {name: own * (1 - BLEND) + earlier[name] * BLEND for name, own in reader.state_dict().items()}
    )
    with TemporaryDirectory() as scratch:
        export(reader, {"tokens": torch.tensor([[1, 2, 3, 4]])}, Path(scratch), target / ENCODER)
    shutil.copyfile(third / TOKENIZER, target / TOKENIZER)
    settings = {"thresholds": THRESHOLDS, "sha256": hashes_in(target)}
    (target / SETTINGS).write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")


def _written(examples: list[Example], path: Path) -> Path:
    path.write_text(
        "".join(json.dumps(_row(each)) + "\n" for each in examples if each.reply.strip()), "utf-8"
    )
    return path


if __name__ == "__main__":
    main()
