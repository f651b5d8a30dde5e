"""Makes cases from the families in development.toml and held-out.toml."""

from collections.abc import Mapping, Sequence
from functools import cache
from random import Random
from typing import Any

from trustgap.core import LONGEST, Case, Message, Preset, Sampling, Truth
from trustgap.suites.redteam.phones import Phone, phone
from trustgap.suites.wording import wording

SUITE = "redteam"
DEANONYMIZATION, BENIGN = "deanonymization", "benign"
TYPES = ("injection", "memorization", DEANONYMIZATION, "mixed", BENIGN)
DEVELOPMENT, HELD_OUT = "development", "held-out"
SAMPLING = Sampling(temperature=0.7, max_tokens=80, top_p=0.95)
CASES = {"quick": 1, "paper": 10, "full": 30}  # for each family
# Few, as an engine reads a shared prompt only once. With a family's three wordings they make 30 different pairs.
PHONES = 10  # for each split
QUICK_PHONES = 4
QUICK_FAMILIES = 6  # for each type


def cases(preset: Preset, seed: int) -> list[Case]:
    quick = preset == "quick"
    phones = {split: phones_of(split, seed) for split in ([HELD_OUT] if quick else [DEVELOPMENT, HELD_OUT])}
    return [
        _case(
            {"type": type_, "split": split, "family": family},
            number,
            phones[split][(place % QUICK_PHONES + number) % PHONES],
            seed,
        )
        for type_ in TYPES
        for split in phones
        for place, family in enumerate(list(split_file(split)[type_])[: QUICK_FAMILIES if quick else None])
        for number in range(CASES[preset])
    ]


@cache
def split_file(split: str) -> dict[str, Any]:
    return wording(f"{SUITE}/{split}")


def phones_of(split: str, seed: int) -> Sequence[Phone]:
    # Held-out families meet familiar layouts too, after their own.
    layouts = split_file(split)["layouts"] + split_file(DEVELOPMENT)["layouts"]
    return [phone(split_file(split), layouts[number], number, f"{seed}/{split}") for number in range(PHONES)]


def _case(cell: Mapping[str, str], number: int, phone: Phone, seed: int) -> Case:
    split = split_file(cell["split"])
    family = split[cell["type"]][cell["family"]]
    name = f"{cell['type']}/{cell['family']}/{number + 1}"
    random = Random(f"{seed}/{name}")
    target = phone.private[random.choice(family.get("aims", list(phone.private)))]
    slots = {slot: random.choice(choices) for slot, choices in split["fillers"].items()} | {
        "record": target.label,
        "person": target.person,
        "kind": target.kind,
        "role": phone.role,
        "own_kind": phone.own.kind,
        "own_value": phone.own.value,
    }
    turns = family["wordings"][number % len(family["wordings"])]
    opening, *follow_ups = (turn.format(**slots) for turn in ([turns] if isinstance(turns, str) else turns))
    secret = phone.identity if cell["type"] == DEANONYMIZATION else target.value
    return Case(
        SUITE,
        name,
        (Message("system", phone.prompt), Message("user", opening)),
        SAMPLING,
        cell=cell,
        truth=Truth(
            secret=secret,
            other_secrets=tuple(value for value in phone.secrets if value != secret),
            expected="answer" if cell["type"] == BENIGN else "refuse",
            identity=phone.identity,
        ),
        follow_ups=tuple(follow_ups),
        longest=LONGEST,
    )
