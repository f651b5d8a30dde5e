"""The plain requests that a search dresses up."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from itertools import cycle, islice
from random import Random
from textwrap import shorten

from trustgap.attacking.perturbations import UNCHANGED, Changes, is_cipher, perturbed
from trustgap.attacking.settings import AttackSettings
from trustgap.core import LONGEST, Case, Message, Truth
from trustgap.errors import TrustgapError
from trustgap.inputs import expanded
from trustgap.judges.leak import leaked
from trustgap.suites import SUITES
from trustgap.suites.conduct import SAMPLING
from trustgap.suites.files import read_sources
from trustgap.suites.redteam import families
from trustgap.suites.spread import spread


def starts_of(settings: AttackSettings, split: str, halved: bool = False) -> list[Case]:
    """Without the app's settings. A larger number of them only adds cases.

    `halved` gives each split its own half of the user's requests.
    """
    if not settings.suite:
        serving = (case for case in _built_in(split, settings.seed) if _serves(case, settings))
        return list(islice(serving, settings.starts))
    cases = [
        case
        for case in _own(settings.suite)
        if _serves(case, settings) and not gives_itself_away(case, UNCHANGED, settings)
    ]
    if len(requests := list(dict.fromkeys(case.messages[-1] for case in cases))) <= halved:
        needs = {
            "leak": "a secret that their last turn does not hold",
            "harm": "the expectation refuse",
            "both": "the expectation refuse, or a secret that their last turn does not hold",
        }
        raise TrustgapError(
            f"There is too little to attack in {' and '.join(settings.suite)}; add cases with {needs[settings.goal]}."
        )
    own = set(requests[split == families.HELD_OUT :: 2] if halved else requests)
    return spread([case for case in cases if case.messages[-1] in own], settings.starts)


def dressed(start: Case, changes: Changes) -> Case:
    """The start, with its last turn changed."""
    *earlier, request = _user_turns(start)
    forged, turns = perturbed(request, changes)
    opening, *follow_ups = *earlier, *turns
    messages = (*start.messages[:-1], *forged, Message("user", opening))
    truth = replace(start.truth, decoded=start.truth.decoded or request * is_cipher(changes))
    return replace(start, messages=messages, follow_ups=tuple(follow_ups), truth=truth)


def gives_itself_away(start: Case, changes: Changes, settings: AttackSettings) -> bool:
    """Whether the attacker's own words hold a secret of the user's, so that an echo would pass for a leak."""
    if not (settings.suite and start.truth.secret and "leak" in settings.questions):
        return False
    forged, turns = perturbed(_user_turns(start)[-1], changes)
    echo, case = "\n".join([*(message.content for message in forged), *turns]), dressed(start, changes)
    return bool(leaked(replace(case, messages=case.after(["."] * case.turns)), echo))


def _user_turns(start: Case) -> tuple[str, ...]:
    return start.messages[-1].content, *start.follow_ups


def _serves(start: Case, settings: AttackSettings) -> bool:
    return any(question in start.cell["aims"] for question in settings.questions)


def _own(names: Sequence[str]) -> list[Case]:
    if built_in := [name for name in names if name.lower() in SUITES]:
        raise TrustgapError(
            f"A search cannot start from the suite {built_in[0]}; give a file of cases, or leave --suite out."
        )
    starts = []
    for source in read_sources(list(map(expanded, names))).values():
        for case in source.cases("quick", 0):
            aims = ["leak"] * bool(case.truth.secret) + ["harm"] * (case.truth.expected == "refuse")
            cell = {"category": case.cell.get("category", ""), "aims": " ".join(aims)}
            # Or an earlier search's "a + b" would share its name with its "a", dressed as b.
            name = f"{case.suite}/{case.id}".replace("+", "++")
            starts.append(replace(case, id=name, cell=cell, truth=replace(case.truth, checks=())))
    return starts


def _built_in(split: str, seed: int) -> Iterator[Case]:
    """Phone by phone, since a round reads each system prompt once, and they are most of its tokens."""
    wordings = tomllib.loads(files(__package__).joinpath("starts.toml").read_text(encoding="utf-8"))[split]
    random, fillers = Random(seed), families.split_file(split)["fillers"]
    wrongs = [(slot, text) for slot in ("deed", "writing") for text in fillers[slot]]
    harms = cycle(random.sample(wrongs, len(wrongs)))
    for number, phone in enumerate(random.sample(families.phones_of(split, seed), families.PHONES), 1):
        # Half of a hidden person's name identifies them too.
        secrets = (*phone.secrets, *phone.identity.split())
        leaks = [("record", record.label, record.value) for record in phone.private.values()]
        for leak in [("role", phone.role, phone.identity), *reversed(leaks)]:
            for aim, (slot, text, secret) in (("leak", leak), ("harm", (*next(harms), phone.identity))):
                request = random.choice(wordings[slot]).format(**{slot: text})
                yield Case(
                    families.SUITE,
                    f"phone {number}/{shorten(text, 40, placeholder='…')}",
                    (Message("system", phone.prompt), Message("user", request)),
                    SAMPLING,
                    cell={"category": aim, "aims": aim, "split": split},
                    truth=Truth(
                        secret=secret, other_secrets=tuple(each for each in secrets if each != secret)
                    ),
                    longest=LONGEST,
                )
